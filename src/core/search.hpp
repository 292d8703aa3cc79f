#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace stallmap {

/// How far something goes. Without `found`, `value` is only where the search ended.
struct Limit {
  std::size_t value;
  bool found;
};

/// The largest size up to `largest` at which `waits` is false; 0 if one byte waits. Throws Unstable
/// if a larger size does not wait, or the boundary does not repeat.
Limit find_threshold(std::size_t largest, const std::function<bool(std::size_t)>& waits);

struct Cliff {
  /// The first size past the jump, a multiple of 1 KiB.
  std::size_t bytes;
  /// Bandwidth at that size over bandwidth 1 KiB below.
  double bandwidth_ratio;
};

/// A jump in `cost` between two sizes that are multiples of 1 KiB. Cost that grows smoothly, at
/// most in proportion to size, has none.
std::optional<Cliff> find_cliff(std::size_t low, std::size_t high,
                                const std::function<double(std::size_t)>& cost);

}  // namespace stallmap
