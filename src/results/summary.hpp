#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/row.hpp"

namespace stallmap {

/// The `ok` rows, in the order of the family's grids and not the shuffled order of measuring.
std::vector<Row> in_sweep_order(const Schema& schema, const std::vector<Row>& rows);

/// A family's results for the terminal: the median over processes of each timing, the range of each
/// count, and cases with equal results folded together.
std::string results_table(const Schema& schema, const std::vector<Row>& rows);

/// The same, but of many cases with verdicts only those are shown in which `verdict` is true.
std::string table_of_exceptions(const Schema& schema, const std::vector<Row>& rows,
                                const Verdict& verdict);

/// The rows that are not `ok` or were disturbed, grouped by reason, failures first. Groups beyond
/// `most_groups` are only counted. Empty if there are none.
std::string problems(const std::vector<Row>& rows, std::size_t most_groups = SIZE_MAX);

/// For a headline: the median over processes of a timing, in the cases that `which` admits, to
/// three digits and with its unit. Nothing if there is none.
std::optional<std::string> typical(const std::vector<Row>& rows, const Grid& which,
                                   const Column& timing);

}  // namespace stallmap
