#pragma once

#include "support/json.hpp"
#include "support/text.hpp"
#include "trace/readers/files.hpp"

namespace stallmap::trace {

/// Lists the results that stallmap wrote into a folder: the name each got, and its checksum.
inline constexpr const char* kLedgerFile = ".stallmap-written.json";

/// Writes results, and replaces a file only if stallmap wrote it and nobody has changed it since.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path folder);

  /// If `stalls.csv` is someone else's, the content goes to `stalls.stallmap.csv`. Throws
  /// UsageError.
  void write(const std::string& name, const Writer& write);

  /// A sentence for each file that went under another name.
  [[nodiscard]] const Strings& detours() const { return detours_; }

 private:
  std::filesystem::path folder_;
  Json ledger_ = Json::object();
  Strings detours_;
};

}  // namespace stallmap::trace
