#include "gate/verdict.hpp"

#include <algorithm>
#include <cstdint>

#include "support/errors.hpp"

namespace stallmap {

using std::chrono::milliseconds;

Micros first_patience(Micros ungated) { return milliseconds(2) + 1.5 * ungated; }

void require_ample(Micros hold, Micros ungated) {
  if (hold < 3 * ungated) {
    throw Unsupported(
        "the call is so slow by itself that no stream can be held long enough to judge it");
  }
}

// Either one trial met a hiccup or the call really goes both ways. Only a hiccup ends by itself.
void require_hiccup(Micros ungated, const HoldTrial& stuck) {
  const Micros longest = std::min(milliseconds(250) + 4 * first_patience(ungated), kLongestHold);
  constexpr int kTieBreakers = 4;
  for (int trial = 0; trial < kTieBreakers; ++trial) {
    if (stuck(longest)) throw Unstable("the call waited in one trial and returned in another");
  }
}

bool decide_waits(Micros ungated, const HoldTrial& stuck) {
  const Micros first = std::min(first_patience(ungated), kLongestHold);
  const Micros second = std::min(3 * first, kLongestHold);
  const bool stuck_at_first = stuck(first);
  if (stuck_at_first != stuck(second)) {
    require_hiccup(ungated, stuck);
    return false;
  }
  if (stuck_at_first) require_ample(second, ungated);
  return stuck_at_first;
}

Capacity decide_capacity(Micros ungated, const FillTrial& fill) {
  const auto range = [&](Micros patience, int trials) {
    Capacity seen{SIZE_MAX, 0, true};
    for (int trial = 0; trial < trials; ++trial) {
      const Limit limit = fill(std::min(patience, kLongestHold / 2));
      if (!limit.found) return Capacity{limit.value, limit.value, false};
      seen = {std::min(seen.lowest, limit.value), std::max(seen.highest, limit.value), true};
    }
    return seen;
  };
  const Micros patience = 3 * first_patience(ungated);
  const Capacity brief = range(patience, 3);
  if (brief.highest - brief.lowest <= brief.highest / 100) return brief;
  return range(milliseconds(60) + patience, 3);
}

}  // namespace stallmap
