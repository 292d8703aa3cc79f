#pragma once

#include <cstddef>
#include <functional>

#include "gate/verdict.hpp"

namespace stallmap {

/// The largest size up to `largest` at which `waits` is false; 0 if one byte waits. Throws Unstable
/// if a larger size does not wait, or the boundary does not repeat.
Limit find_threshold(std::size_t largest, const std::function<bool(std::size_t)>& waits);

}  // namespace stallmap
