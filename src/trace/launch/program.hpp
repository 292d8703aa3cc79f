#pragma once

#include <map>
#include <string>

#include "trace/saved/manifest.hpp"

namespace stallmap::trace {

using Variables = std::map<std::string, std::string>;

/// Runs a program to its end with this process's streams and `added` to its environment. Signals
/// sent to this process meanwhile go to the program. Throws UsageError if it cannot start.
Ending run_program(const Strings& command, const Variables& added);

/// The status to exit with. If a signal ended the program, the same one ends this process.
int pass_on(Ending ending);

}  // namespace stallmap::trace
