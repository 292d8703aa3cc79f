#pragma once

#include <string>

#include "trace/findings/findings.hpp"

namespace stallmap::trace {

/// What changed from the `old` trace, in all and for at most `top` lines, for a terminal.
std::string compare_traces(const Findings& old, const Findings& now, std::size_t top);

}  // namespace stallmap::trace
