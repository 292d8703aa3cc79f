#pragma once

// What a trace may hold. The recorder stays within these, and a replay refuses what does not.

#include <cstddef>
#include <cstdint>

namespace stallmap::trace {

inline constexpr std::uint64_t kLargestRecordsFile = std::uint64_t{32} << 30;
inline constexpr std::uint64_t kLargestManifest = 64 << 20;
inline constexpr std::size_t kMostFiles = 100'000;

/// A recorded name or path. The recorder cuts longer ones short.
inline constexpr std::size_t kLongestText = 16 << 10;
/// A function's name in C++ spelling. A symbol that would give a longer one stays mangled.
inline constexpr std::size_t kLongestName = 64 << 10;

}  // namespace stallmap::trace
