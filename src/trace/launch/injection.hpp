#pragma once

#include <filesystem>
#include <string>

#include "trace/launch/program.hpp"

namespace stallmap::trace {

/// The environment that makes a process record itself into `folder`. Throws UsageError if the
/// recorder or CUPTI cannot be loaded, which the driver would pass over in silence.
Variables recording_variables(const std::filesystem::path& folder, bool light,
                              const std::string& callers);

/// The variable by which a profiler around this process injects itself, or nothing.
std::string rival_injection();

/// A private folder that goes away with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace stallmap::trace
