#pragma once

#include <filesystem>
#include <optional>

#include "trace/findings/findings.hpp"
#include "trace/readers/saved_trace.hpp"

namespace stallmap::trace {

/// Throws UsageError if it cannot.
void create_folder(const std::filesystem::path& folder);

/// Throws UsageError if a file that a trace would write is already there.
void require_unused(const std::filesystem::path& folder);

struct Outcome {
  Findings findings;
  Strings detours;          // about files that had to take another name
  std::string write_error;  // the findings stand even if their files could not be written
};

/// Analyses a trace, and writes the tables and the timeline into `out`, if given. An empty
/// `wanted_kernel` stands for the one that was named while tracing.
Outcome analyse_trace(const SavedTrace& trace, const std::string& wanted_kernel,
                      const std::optional<std::filesystem::path>& out, const Window& window = {});

}  // namespace stallmap::trace
