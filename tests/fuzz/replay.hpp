#pragma once

#include <filesystem>

#include "trace/launch/injection.hpp"

namespace stallmap::trace {

/// A real saved trace, whose files a fuzzer replaces.
class FuzzedTrace {
 public:
  FuzzedTrace();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

  /// Does what `stallmap trace --replay` does, and checks all that it prints and writes. False if
  /// the trace is refused.
  [[nodiscard]] bool run(bool with_out = true) const;

 private:
  TemporaryFolder folder_;
};

}  // namespace stallmap::trace
