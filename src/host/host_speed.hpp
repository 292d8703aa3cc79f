#pragma once

#include <vector>

#include "host/placement.hpp"

namespace stallmap {

/// A control for timings: how fast the host reads its own memory, with no driver involved. On a
/// shared host that changes for minutes on end, and copies and pinned allocations follow it.
class HostSpeed {
 public:
  /// One pass over the buffer from those CPUs, in GB/s.
  double read_gbps(const Placement& placement);

 private:
  std::vector<char> buffer_;
};

}  // namespace stallmap
