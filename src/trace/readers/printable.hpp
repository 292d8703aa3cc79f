#pragma once

#include <string>

namespace stallmap::trace {

/// Valid UTF-8 on one line, with nothing that a terminal would obey.
std::string printable(const std::string& text);

}  // namespace stallmap::trace
