#pragma once

#include "support/file.hpp"
#include "trace/readers/process.hpp"

namespace stallmap::trace {

/// Has the driver inject the recorder into this process, exactly as `stallmap trace` would. The
/// records stay in memory. Make it before the first CUDA call, and keep it to the end.
class SelfTrace {
 public:
  /// Throws Unsupported if the recorder cannot be loaded.
  explicit SelfTrace(bool light);

  /// Everything so far; the device must be idle. Throws Unsupported if CUPTI did not attach, and
  /// std::runtime_error if records were lost.
  [[nodiscard]] Process read() const;

 private:
  Descriptor file_;
  std::string path_;
  void (*flush_)() = nullptr;
};

}  // namespace stallmap::trace
