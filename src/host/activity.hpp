#pragma once

#include <vector>

#include "support/text.hpp"

namespace stallmap {

/// What is happening on a GPU at one moment.
struct Activity {
  /// Why its clocks are being held down.
  Strings throttling;
  /// Those with a compute context, ours among them.
  std::vector<unsigned> processes;
};

}  // namespace stallmap
