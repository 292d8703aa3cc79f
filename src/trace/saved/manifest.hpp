#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>

#include "support/text.hpp"
#include "trace/saved/symbols.hpp"

namespace stallmap::trace {

inline constexpr const char* kManifestFile = "trace.json";

/// How the program ended: one of the two is set.
struct Ending {
  int exit_status = 0;
  int signal = 0;
};

/// What a saved trace knows besides its records.
struct Manifest {
  Strings command;
  bool light = false;
  std::string callers;
  std::optional<Ending> ending;  // none if stallmap itself was stopped first
  Strings notes;
  Symbols symbols;
};

Manifest read_manifest(const std::filesystem::path& folder);
void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);

/// Names the addresses in the folder's records, from the binaries on this machine.
void add_symbols(const std::filesystem::path& folder, Manifest& manifest);

/// Replaces `path` only once the new content is complete. Throws UsageError.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

}  // namespace stallmap::trace
