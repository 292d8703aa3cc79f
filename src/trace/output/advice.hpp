#pragma once

#include <span>
#include <string>

#include "trace/analysis/findings.hpp"

namespace stallmap::trace {

struct Advice {
  std::string cure;
  std::string command;    // the `stallmap run` line that shows the behaviour alone, if one does
  std::string reference;  // the function's line in the docs, if it has one

  /// Each with its label.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> details() const;
};

/// The functions that docs/calls.md has a line for.
std::span<const std::string_view> measured_functions();

Advice advise(const StallSite& site);

}  // namespace stallmap::trace
