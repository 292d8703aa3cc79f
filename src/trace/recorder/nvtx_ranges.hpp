#pragma once

#include <string>

namespace stallmap::trace {

/// The name of the range that this thread opened last and is still open, or nothing.
/// The recorder is NVTX's tool itself, so it also knows ranges opened before CUDA started.
std::string enclosing_range();

/// Has `listener` told whenever any thread enters or leaves the range that kRangeVariable names,
/// and at once if one has entered it already.
void listen_to_wanted_range(void (*listener)(bool is_entered));

}  // namespace stallmap::trace
