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

namespace {

bool stuck_in_every_hold(Micros patience, Micros ungated, const HoldTrial& stuck,
                         const Crowded& crowded) {
  // Many rounds of the turns of several processes.
  constexpr Micros kBeyondTurns = milliseconds(40);
  const Micros first = std::min(patience, kLongestHold);
  const Micros second = std::min(3 * first, kLongestHold);
  const bool stuck_at_first = stuck(first);
  if (stuck_at_first != stuck(second) ||
      (stuck_at_first && crowded() && !stuck(std::min(second + kBeyondTurns, kLongestHold)))) {
    require_hiccup(ungated, stuck);
    return false;
  }
  if (stuck_at_first) require_ample(second, ungated);
  return stuck_at_first;
}

Capacity range_of_counts(Micros patience, const FillTrial& fill) {
  Capacity range{SIZE_MAX, 0, true};
  constexpr int kTrials = 3;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Limit limit = fill(patience);
    if (!limit.found) return {limit.value, limit.value, false};
    range = {std::min(range.lowest, limit.value), std::max(range.highest, limit.value), true};
  }
  return range;
}

}  // namespace

bool decide_waits(Micros ungated, const HoldTrial& stuck, const Crowded& crowded) {
  return stuck_in_every_hold(first_patience(ungated), ungated, stuck, crowded);
}

bool decide_waits_by_release(Micros ungated, const ReleaseTrial& trial, Micros least_patience,
                             const Crowded& crowded) {
  for (;;) {
    const Micros patience = least_patience + 1.5 * ungated;
    Micros longest_after_release{};
    const HoldTrial stuck = [&](Micros hold) {
      const std::optional<Micros> after_release = trial(hold);
      longest_after_release = std::max(longest_after_release, after_release.value_or(Micros{}));
      return after_release.has_value();
    };
    if (!stuck_in_every_hold(patience, ungated, stuck, crowded)) return false;
    if (longest_after_release <= patience) return true;
    // In steps, so that one long hiccup does not make a quick call too slow to judge.
    ungated = std::min(longest_after_release, 10 * patience);
  }
}

Capacity decide_capacity(Micros ungated, const FillTrial& fill, const Crowded& crowded) {
  const Micros brief = std::min(3 * first_patience(ungated), kLongestHold / 2);
  std::size_t previous = 0;
  std::size_t most = 0;
  constexpr int kBriefTrials = 4;
  for (int trial = 0; trial < kBriefTrials; ++trial) {
    const Limit limit = fill(brief);
    if (!limit.found) return {limit.value, limit.value, false};
    if (crowded()) break;
    const auto [lowest, highest] = std::minmax({previous, limit.value});
    most = std::max(most, highest);
    // A first count can be a little higher than later ones. A far higher one refutes them.
    const bool agree = highest - lowest <= highest / 100 && most - highest <= most / 20;
    if (trial > 0 && agree) return {lowest, highest, true};
    previous = limit.value;
  }
  return range_of_counts(std::min(brief + milliseconds(60), kLongestHold / 2), fill);
}

}  // namespace stallmap
