#pragma once

#include "trace/readers/process.hpp"

namespace stallmap::trace {

/// Moves each GPU's times onto the host's clock, where the trace shows them to be off: work cannot
/// start before its call does, nor end after a call that waited for it returns. Times that break
/// neither rule stay as they are. Sets the process's `clock_correction` and `clock_conflict`.
void align_clocks(Process& process);

}  // namespace stallmap::trace
