#pragma once

#include <string>
#include <vector>

#include "results/row.hpp"

namespace stallmap {

/// The async-vs-sync table for the terminal, then its surprises in plain words.
std::string blocking_summary(const Schema& schema, const std::vector<Row>& rows);

/// The functions that wait unexpectedly, in a few lines.
std::string blocking_headline(const Schema& schema, const std::vector<Row>& rows);

}  // namespace stallmap
