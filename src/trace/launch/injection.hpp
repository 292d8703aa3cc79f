#pragma once

#include <filesystem>
#include <string>

#include "trace/launch/program.hpp"

namespace stallmap::trace {

inline constexpr const char* kCudaInjection = "CUDA_INJECTION64_PATH";
inline constexpr const char* kNvtxInjection = "NVTX_INJECTION64_PATH";

/// A file that is installed with stallmap for its own use. Throws UsageError if it is missing.
std::filesystem::path private_file(const std::string& name);

/// The environment that makes a process record itself into `folder`. It lacks kNvtxInjection if
/// another tool has set that. Throws UsageError if the recorder cannot be loaded, which the driver
/// would pass over in silence.
Variables recording_variables(const std::filesystem::path& folder, bool light,
                              const std::string& callers);

/// Whether a profiler around this process has already claimed the driver's injection point.
bool is_being_profiled();

/// A private folder that goes away with its contents, unless it is kept.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void keep() { kept_ = true; }

 private:
  std::filesystem::path path_;
  bool kept_ = false;
};

}  // namespace stallmap::trace
