#pragma once

#include <filesystem>
#include <optional>

#include "trace/analysis/findings.hpp"
#include "trace/saved/manifest.hpp"

namespace stallmap::trace {

/// Creates the folder. Throws UsageError if a file that a trace would write is already there.
void claim_folder(const std::filesystem::path& folder);

struct Outcome {
  Findings findings;
  std::string write_error;  // the findings stand even if their files could not be written
};

/// Analyses the records in `folder`, and writes the tables and the timeline into `out`, if given.
Outcome analyse_folder(const std::filesystem::path& folder, const Manifest& manifest,
                       const std::string& wanted_kernel,
                       const std::optional<std::filesystem::path>& out);

}  // namespace stallmap::trace
