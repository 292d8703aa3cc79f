#pragma once

#include <array>
#include <functional>

#include "cuda/rig.hpp"
#include "schema/case.hpp"
#include "support/clock.hpp"

namespace stallmap {

using Touch = std::function<void()>;
/// Makes the touch, and returns its microseconds.
using TouchTimer = std::function<double(const Touch&)>;

/// One sample of a case of the `managed` family.
std::array<double, 2> touch_twice(
    Rig& rig, const Case& point,
    const TouchTimer& time_touch = [](const Touch& touch) { return time_us(touch); });

}  // namespace stallmap
