#pragma once

#include "trace/readers/manifest.hpp"

namespace stallmap::trace {

/// One run of `stallmap trace`, and the files of its processes.
struct Invocation {
  Manifest manifest;
  std::vector<std::filesystem::path> files;
};

/// What a trace's folder holds, short of the records themselves.
struct SavedTrace {
  std::vector<Invocation> invocations;  // by rank
  Strings notes;
  Strings damage;  // a sentence for each file that is missing or unreadable

  [[nodiscard]] std::size_t file_count() const;
};

/// Counts each process once, and names the addresses that no manifest has named. `own` stands in
/// for its copy on disk. Throws UsageError if no manifest can be read, or past a limit.
SavedTrace open_trace(const std::filesystem::path& folder, const Manifest* own = nullptr);

/// Enters the invocation's files of records into its manifest. Quick, unlike `seal`.
void list_files(const std::filesystem::path& folder, Manifest& manifest);

/// Adds their checksums, and names their addresses from the binaries on this machine.
void seal(const std::filesystem::path& folder, Manifest& manifest);

}  // namespace stallmap::trace
