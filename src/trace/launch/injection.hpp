#pragma once

#include <filesystem>
#include <string>

#include "trace/launch/program.hpp"

namespace stallmap::trace {

inline constexpr const char* kCudaInjection = "CUDA_INJECTION64_PATH";

/// The environment that makes a process record itself into `folder`. Throws UsageError if the
/// recorder or CUPTI cannot be loaded, which the driver would pass over in silence.
Variables recording_variables(const std::filesystem::path& folder, bool light,
                              const std::string& callers);

/// Whether a profiler around this process has already claimed the driver's injection point.
bool is_being_profiled();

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
