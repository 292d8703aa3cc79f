#pragma once

#include <cstddef>

namespace stallmap::kernels {

constexpr std::size_t kLargestSymbolCopy = std::size_t{16} << 20;

/// A `__device__` array for the symbol copies, with a margin after kLargestSymbolCopy.
const void* symbol();

}  // namespace stallmap::kernels
