#pragma once

#include <functional>

#include "harness/messages.hpp"
#include "harness/process.hpp"
#include "host/activity.hpp"

namespace stallmap {

/// Has a worker measure `job`, and gives `on_answer` an answer for each visit to a case. A case
/// that fails, crashes or is silent for `case_limit` gets a `failed` row and no more visits, and a
/// fresh worker takes the rest. Rows are marked with the disturbances that `read_activity` shows.
/// No worker is left on any exit. Returns the workers' peak host memory.
std::size_t supervise(Job job, const Environment& environment, Micros case_limit,
                      const std::function<Activity()>& read_activity,
                      const std::function<void(const Answer&)>& on_answer);

}  // namespace stallmap
