#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace stallmap::trace {

/// For the few vectors that hold most of a long trace. Growing would copy them, and small pages
/// would cost a quarter of the analysis in faults. What is never used takes no memory.
template <class Item>
void reserve_large(std::vector<Item>& items, std::size_t most) {
  constexpr std::size_t kHugePage = 2 << 20;
  items.reserve(most);
  const std::size_t bytes = most * sizeof(Item);
  if (bytes < 4 * kHugePage) return;
  auto* first = reinterpret_cast<char*>(items.data());
  const std::size_t skipped = kHugePage - reinterpret_cast<std::uintptr_t>(first) % kHugePage;
  madvise(first + skipped, bytes - skipped, MADV_HUGEPAGE);
}

}  // namespace stallmap::trace
