#pragma once

#include <array>

#include "probe/streams.hpp"
#include "probe/trials.hpp"

namespace stallmap::probing {

/// What the trials showed.
struct Evidence {
  /// Whether the warmed call waited while each of kTargets was held.
  std::array<bool, kTargets.size()> waited{};
  /// What it waited for was room in the launch queue.
  bool full_queue = false;
  /// Only if that was asked.
  bool first_run_waited = false;
};

/// Throws Unsupported or Unstable if there is no telling.
Evidence judge(Streams& streams, const Subject& subject, bool first_use);

}  // namespace stallmap::probing
