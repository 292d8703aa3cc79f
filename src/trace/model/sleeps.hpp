#pragma once

#include "trace/readers/process.hpp"

namespace stallmap::trace {

/// Puts among the process's calls those of its sleeps that are waits for the GPU or for input, so
/// that they are ranked like any other. The rest stay host code. Align the clocks first.
void add_sleeps_to_calls(Process& process);

}  // namespace stallmap::trace
