#pragma once

#include <string>

#include "trace/analysis/findings.hpp"

namespace stallmap::trace {

struct Advice {
  std::string cure;
  std::string command;  // the `stallmap run` line that shows the behaviour alone, if one does
};

Advice advise(const StallSite& site);

}  // namespace stallmap::trace
