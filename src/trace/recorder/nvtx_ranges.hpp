#pragma once

#include <string>

namespace stallmap::trace {

/// The name of the range that this thread opened last and is still open, or nothing.
/// The recorder is NVTX's tool itself, so it also knows ranges opened before CUDA started.
std::string enclosing_range();

}  // namespace stallmap::trace
