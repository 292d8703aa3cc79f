#pragma once

#include <string>

namespace stallmap::trace {

/// The C++ spelling of a symbol from a file. The symbol itself if it is not mangled, or would grow
/// past kLongestName. Throws UsageError after many symbols that grow without end.
std::string demangle(const std::string& symbol);

}  // namespace stallmap::trace
