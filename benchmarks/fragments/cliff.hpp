#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace stallmap {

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
