#pragma once

#include <string>

#include "trace/findings/findings.hpp"

namespace stallmap::trace {

enum class Listing { kByGain, kEverySite };

/// The findings for a terminal, with at most `top` entries in each list of stalls.
std::string summarize(const Findings& findings, std::size_t top,
                      Listing listing = Listing::kByGain);

}  // namespace stallmap::trace
