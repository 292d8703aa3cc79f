#pragma once

#include <cstddef>

namespace stallmap::kernels {

enum class FirstUse { plain, sibling, graph, beside_copies, stack, print, allocate };

/// What the `stack` kernel keeps on its stack: well above the default limit of 1 KiB.
constexpr std::size_t kFirstUseStackBytes = 2048;

/// A kernel that nothing else launches, in a module of its own. It takes a
/// `volatile std::uint64_t*` and stores 1 there if it worked.
template <FirstUse>
const void* first_use_kernel();

// Each is defined in its own compilation of first_use.cu.
template <>
const void* first_use_kernel<FirstUse::plain>();
/// Loads the module first, through another of its kernels.
template <>
const void* first_use_kernel<FirstUse::sibling>();
template <>
const void* first_use_kernel<FirstUse::graph>();
template <>
const void* first_use_kernel<FirstUse::beside_copies>();
template <>
const void* first_use_kernel<FirstUse::stack>();
template <>
const void* first_use_kernel<FirstUse::print>();
template <>
const void* first_use_kernel<FirstUse::allocate>();

}  // namespace stallmap::kernels
