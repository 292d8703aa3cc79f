#pragma once

#include "trace/launch/options.hpp"

namespace CLI {
class App;
}

namespace stallmap {

using trace::TraceOptions;

CLI::App* add_trace_command(CLI::App& app, TraceOptions& options);

/// Takes the program's name and all that follows it untouched, since none of it is stallmap's.
/// Returns how many arguments are left for `command`, the trace command, to parse.
int take_traced_program(const CLI::App& command, int argc, char** argv, TraceOptions& options);

/// `stallmap trace`. Returns the program's exit status, or ends by the signal that ended it.
int trace_command(const TraceOptions& options);

}  // namespace stallmap
