#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "host/placement.hpp"

namespace stallmap {

/// Microseconds for a fixed piece of arithmetic, which a busy sibling hyperthread slows by half.
double time_arithmetic();

/// Moves this thread to `cpu`, and leaves it and its later threads free to use all of `allowed`.
void hop_to(int cpu, const Ids& allowed);

/// Keeps a timing thread off cores that it would share. A virtual machine cannot see who runs on a
/// core's other hyperthread, so this goes by how fast the core computes.
class QuietCore {
 public:
  static constexpr std::size_t kMostHops = 8;

  QuietCore(const Ids& cpus, std::function<double()> time_here, std::function<void(int)> hop);

  /// Stays if this CPU, `here`, is about as fast as any seen. Otherwise tries others, and ends on
  /// the first that is, or on the best of all.
  void seek(int here);

 private:
  std::vector<int> cpus_;
  std::function<double()> time_here_;
  std::function<void(int)> hop_;
  std::size_t next_ = 0;
  double fastest_us_ = std::numeric_limits<double>::infinity();
};

}  // namespace stallmap
