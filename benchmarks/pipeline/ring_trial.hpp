#pragma once

#include <functional>

#include "benchmarks/pipeline/ring_shape.hpp"

namespace stallmap {

/// Microseconds for one run of the job, on a ring of this shape.
using RingTimer = std::function<double(const RingShape&)>;

/// The stores, and as much of the memory and threads of `widest`, as do the job soonest here.
/// `widest` holds at least one piece, and has a thread.
RingShape choose_by_trial(const RingShape& widest, const RingTimer& time_one);

}  // namespace stallmap
