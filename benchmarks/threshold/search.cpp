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
  while (stuck - returns > 1) {
    const std::size_t middle = returns + (stuck - returns) / 2;
    (waits(middle) ? stuck : returns) = middle;
  }
  if (returns > 0 && (waits(returns) || !waits(stuck))) {
    throw Unstable("the threshold near " + std::to_string(returns) + " bytes moves between trials");
  }
  return {returns, true};
}

}  // namespace stallmap
