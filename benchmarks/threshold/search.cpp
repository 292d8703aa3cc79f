#include "benchmarks/threshold/search.hpp"

#include <algorithm>
#include <string>

#include "support/errors.hpp"
#include "support/size.hpp"

namespace stallmap {

Limit find_threshold(std::size_t largest, const std::function<bool(std::size_t)>& waits) {
  std::size_t returns = 0;
  std::size_t stuck = 1;
  while (!waits(stuck)) {
    if (stuck == largest) return {largest, false};
    returns = stuck;
    stuck = std::min(stuck * 4, largest);
  }
  for (std::size_t size = stuck * 32; size <= std::max(stuck * 32, MiB); size *= 32) {
    if (waits(std::min(size, largest))) continue;
    throw Unstable("no single threshold: " + std::to_string(stuck) + " bytes wait but " +
                   std::to_string(std::min(size, largest)) + " do not");
  }
  const auto narrow_at = [&](std::size_t size) {
    if (returns < size && size < stuck) (waits(size) ? stuck : returns) = size;
  };
  // Most limits are a power of two, and a size that waits is the costly kind to try.
  narrow_at(2 * returns);
  narrow_at(returns + 1);
  while (stuck - returns > 1) narrow_at(returns + (stuck - returns) / 2);
  if (returns > 0 && (waits(returns) || !waits(stuck))) {
    throw Unstable("the threshold near " + std::to_string(returns) + " bytes moves between trials");
  }
  return {returns, true};
}

}  // namespace stallmap
