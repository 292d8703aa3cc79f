#include "core/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "core/errors.hpp"
#include "core/size.hpp"

namespace stallmap {
namespace {

constexpr double kSmallestJump = 1.25;

// How far the cost at `high` lies outside "no less than at `low`, and no more than in proportion".
double jump(std::size_t low, double low_cost, std::size_t high, double high_cost) {
  const double growth = high_cost / low_cost;
  return std::max(1 / growth, growth * static_cast<double>(low) / static_cast<double>(high));
}

}  // namespace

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
