#pragma once

#include "trace/launch/options.hpp"
#include "trace/launch/program.hpp"

namespace stallmap::trace {

/// Runs the program under the recorder and reports to standard error. Returns the program's ending,
/// whatever happens after it has started.
Ending record(const TraceOptions& options);

/// Reports on a saved trace to standard output. The status is 2 if its files are damaged.
Ending replay(const TraceOptions& options);

}  // namespace stallmap::trace
