#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "support/clock.hpp"

namespace stallmap {

/// No hold is longer, which leaves a margin before a gate gives up by itself.
constexpr Micros kLongestHold = std::chrono::milliseconds(1200);

/// Outlasts a wait for a lock of the kernel driver, which any program that asks about the GPU
/// takes.
constexpr Micros kLeastPatience = std::chrono::milliseconds(1);
/// For a call that only queues work, and so takes no such lock.
constexpr Micros kLeastPatienceForQueuing{300};

/// Makes the call with a stream held. True if it was still inside the call after `patience`.
using HoldTrial = std::function<bool(Micros patience)>;

/// Asked after the holds: whether another process may have been using the GPU during them.
using Crowded = std::function<bool()>;
inline bool never_crowded() { return false; }

/// The first hold for a call that takes `ungated` when nothing is held.
Micros first_patience(Micros ungated);

/// Throws Unsupported unless being stuck through `hold` says something of a call of that speed.
void require_ample(Micros hold, Micros ungated);

/// For when trials disagree. Throws Unstable unless the call returns in each of several long holds.
void require_hiccup(Micros ungated, const HoldTrial& stuck);

/// Whether the call waits for the held stream. A return proves that it does not; being stuck only
/// suggests that it does, so longer holds must confirm that. Throws Unstable if a call that came
/// back once is stuck through the longest hold, and Unsupported if it is too slow to tell. On a
/// crowded GPU a call can be stuck behind other processes' turns, so one more hold outlasts those.
bool decide_waits(Micros ungated, const HoldTrial& stuck, const Crowded& crowded = never_crowded);

/// As HoldTrial. If the call was stuck, gives how long it went on once the stream was let go.
using ReleaseTrial = std::function<std::optional<Micros>(Micros patience)>;

/// As `decide_waits`, but a call that waited for the stream must also return soon after its
/// release. One that does not was slow by itself, and is tried again with holds to match. That
/// second sign allows shorter holds: the first is `least_patience` beyond the call's own time.
bool decide_waits_by_release(Micros ungated, const ReleaseTrial& trial,
                             Micros least_patience = kLeastPatience,
                             const Crowded& crowded = never_crowded);

/// How far something goes. Without `found`, `value` is only where the search ended.
struct Limit {
  std::size_t value;
  bool found;
};

/// Queues calls behind a held stream until one is stuck for `patience`; says how many returned.
using FillTrial = std::function<Limit(Micros patience)>;

struct Capacity {
  std::size_t lowest;
  std::size_t highest;
  bool limit_found;
};

/// How many calls fit. A hiccup looks like a full queue, but does not recur at the same call, so
/// two counts in a row must agree. Failing that, or on a crowded GPU, the range is that of counts
/// with far more patience.
Capacity decide_capacity(Micros ungated, const FillTrial& fill,
                         const Crowded& crowded = never_crowded);

}  // namespace stallmap
