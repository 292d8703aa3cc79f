#pragma once

#include <optional>
#include <string>

#include "support/text.hpp"

namespace stallmap::trace {

struct TraceOptions {
  Strings command;
  std::optional<std::string> out;
  std::optional<std::string> replay;
  std::string callers;
  bool light = false;
  bool keep_arguments = false;
  std::size_t top = 10;
};

}  // namespace stallmap::trace
