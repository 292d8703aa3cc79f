#include "benchmarks/fragments/cliff.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/size.hpp"

namespace stallmap {
namespace {

constexpr double kSmallestJump = 1.25;

// How far the cost at `high` lies outside "no less than at `low`, and no more than in proportion".
double jump(std::size_t low, double low_cost, std::size_t high, double high_cost) {
  const double growth = high_cost / low_cost;
  return std::max(1 / growth, growth * static_cast<double>(low) / static_cast<double>(high));
}

}  // namespace

std::optional<Cliff> find_cliff(std::size_t low, std::size_t high,
                                const std::function<double(std::size_t)>& cost) {
  // A jump can hide in ordinary growth from end to end, but not within a step of a tenth or so.
  const std::size_t step = std::max(KiB, (high - low) / 8 / KiB * KiB);
  std::map<std::size_t, double> costs;
  const auto jump_between = [&](std::size_t from, std::size_t to) {
    for (const auto size : {from, to}) {
      if (!costs.contains(size)) costs[size] = cost(size);
    }
    return jump(from, costs[from], to, costs[to]);
  };

  double steepest = 0;
  const std::size_t end = high;
  for (std::size_t from = low; from < end; from += step) {
    const std::size_t to = std::min(from + step, end);
    if (const double found = jump_between(from, to); found > steepest) {
      steepest = found;
      low = from;
      high = to;
    }
  }
  if (steepest < std::sqrt(kSmallestJump)) return std::nullopt;

  while (high - low > KiB) {
    const std::size_t middle = low + (high - low) / 2 / KiB * KiB;
    (jump_between(low, middle) > jump_between(middle, high) ? high : low) = middle;
  }
  // Fresh readings, twice: the search itself picks out whatever noise looks most like a jump.
  for (int reading = 0; reading < 2; ++reading) {
    costs.clear();
    if (jump_between(low, high) < kSmallestJump) return std::nullopt;
  }
  return Cliff{high, gbps(high, costs[high]) / gbps(low, costs[low])};
}

}  // namespace stallmap
