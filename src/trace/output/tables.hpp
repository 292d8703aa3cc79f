#pragma once

#include <array>

#include "support/json.hpp"
#include "trace/findings/findings.hpp"
#include "trace/output/output_folder.hpp"

namespace stallmap::trace {

inline constexpr int kFindingsFormat = 1;
inline constexpr const char* kFindingsFile = "findings.json";
inline constexpr std::array kTableNames{"stalls", "copies", "callers", "managed"};

/// The summary, each table as a list of rows keyed by column, and under `text` the wording.
Json findings_to_json(const Findings& findings);

/// Writes the findings file, and NAME.csv for each table.
void write_tables(OutputFolder& folder, const Findings& findings);

}  // namespace stallmap::trace
