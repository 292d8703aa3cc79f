#pragma once

#include <functional>

#include "benchmarks/pipeline/ring_shape.hpp"

namespace stallmap {

/// Microseconds for one run of the job, on a ring of this shape.
using RingTimer = std::function<double(const RingShape&)>;

/// `widest` with the stores, and then with as many of its threads, as do the job soonest here.
RingShape choose_by_trial(const RingShape& widest, const RingTimer& time_one);

}  // namespace stallmap
