#include "kernels/symbol.hpp"

namespace stallmap::kernels {

__device__ __align__(256) char symbol_bytes[kLargestSymbolCopy + 256];

const void* symbol() { return symbol_bytes; }

}  // namespace stallmap::kernels
