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

/// Who has worked on a GPU lately.
struct Usage {
  /// The processes that have run kernels in about the last second.
  std::vector<unsigned> busy_processes;
  /// Whether it is at work now for anybody. Unlike the list, this shows copies too.
  bool in_use = false;
};

}  // namespace stallmap
