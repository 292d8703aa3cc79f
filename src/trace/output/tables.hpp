#pragma once

#include <array>
#include <filesystem>

#include "support/json.hpp"
#include "trace/analysis/findings.hpp"

namespace stallmap::trace {

inline constexpr const char* kFindingsFile = "findings.json";
inline constexpr std::array kTableNames{"stalls", "copies", "callers", "managed"};

/// The summary, and each table as a list of rows keyed by column.
Json findings_to_json(const Findings& findings);

/// Writes the findings file, and NAME.csv for each table.
void write_tables(const std::filesystem::path& folder, const Findings& findings);

}  // namespace stallmap::trace
