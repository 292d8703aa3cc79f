#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/placement.hpp"

namespace stallmap {

/// Controls for timings: work that the driver's calls depend on, done with no driver involved. On a
/// shared host its cost changes for minutes on end, and the timings follow it.
class HostControls {
 public:
  struct Reading {
    double read_gbps;
    /// By the manifest's name for each. One that the host forbids is absent.
    std::map<std::string, double> microseconds;
  };

  /// Measures from those CPUs, and leaves the calling thread where it is.
  Reading read(const Placement& placement);

 private:
  double read_memory_gbps();

  std::vector<char> buffer_;
};

}  // namespace stallmap
