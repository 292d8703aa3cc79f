#pragma once

#include <string>

#include "trace/analysis/findings.hpp"

namespace stallmap::trace {

/// Three significant digits and a unit.
std::string format_time(double nanoseconds);
std::string format_bytes(std::uint64_t bytes);

/// `1 call`, `2 calls`.
std::string counted(std::uint64_t count, std::string_view noun);

/// The few largest names, with their shares if there are several.
std::string leaders(const Tally& tally);

}  // namespace stallmap::trace
