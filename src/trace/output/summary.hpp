#pragma once

#include <string>

#include "trace/analysis/findings.hpp"

namespace stallmap::trace {

/// The findings for a terminal, with at most `top` stall sites.
std::string summarize(const Findings& findings, std::size_t top);

}  // namespace stallmap::trace
