#pragma once

#include "trace/analysis/period.hpp"
#include "trace/analysis/schedule.hpp"

namespace stallmap::trace {

/// Gives each step its thread and the host code before it, less the time that the recorder spent
/// there on stacks and records, and ties together the threads that take turns. Step N is the
/// process's call N.
void add_host_threads(const Process& process, const Period& period, Schedule& schedule);

}  // namespace stallmap::trace
