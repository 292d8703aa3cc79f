#pragma once

#include <functional>

#include "harness/messages.hpp"
#include "harness/process.hpp"

namespace stallmap {

/// Has a worker measure `job`, and gives `on_answer` exactly one answer for each case. A case that
/// fails, crashes or is silent for `case_limit` gets a `failed` row, and a fresh worker takes the
/// rest. No worker is left on any exit. Returns the workers' peak host memory.
std::size_t supervise(Job job, const Environment& environment, Micros case_limit,
                      const std::function<void(const Answer&)>& on_answer);

}  // namespace stallmap
