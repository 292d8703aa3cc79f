#pragma once

#include <cstddef>
#include <expected>
#include <functional>
#include <string>

// Counts what the calling thread does in a function, by single-stepping it. That needs no privilege
// and no performance counter, and takes about 5 us an instruction. It takes over SIGTRAP, so it is
// for stallmap's own workers alone, one thread at a time.

namespace stallmap {

struct WorkCount {
  /// A string instruction is one, however often it repeats. The kernel's are not counted.
  std::size_t instructions = 0;
  std::size_t system_calls = 0;
};

/// After this many steps the function runs on freely, and has no count.
constexpr std::size_t kMostSteps = 100'000;

/// Calls `action` once. Gives its work, or why there is no count.
std::expected<WorkCount, std::string> count_work(const std::function<void()>& action);

}  // namespace stallmap
