#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <span>
#include <vector>

namespace stallmap::trace {

/// Zeroed buffers for CUPTI, within a budget. Reusing them keeps page faults and clearing off the
/// program's threads. It never frees them, since it lasts as long as the process.
class BufferPool {
 public:
  using Buffer = std::span<std::uint8_t>;

  BufferPool() { idle_.reserve(kBudget / kSmall); }

  /// Empty once the budget is spent. CUPTI then drops records, and counts them.
  Buffer lend() {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      const Buffer buffer = idle_.back();
      idle_.pop_back();
      return buffer;
    }
    // Each thread takes buffers of its own, so they shrink when many are out.
    const std::size_t size = allocated_ < kBudget / 2 ? kLarge : kSmall;
    void* memory = allocated_ < kBudget ? std::calloc(size, 1) : nullptr;
    if (memory == nullptr) return {};
    allocated_ += size;
    return {static_cast<std::uint8_t*>(memory), size};
  }

  void take_back(Buffer buffer) {
    if (buffer.empty()) return;
    std::ranges::fill(buffer, 0);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(buffer);
  }

 private:
  static constexpr std::size_t kLarge = 1 << 20;
  static constexpr std::size_t kSmall = 64 << 10;
  static constexpr std::size_t kBudget = 48 << 20;

  std::mutex mutex_;
  std::vector<Buffer> idle_;
  std::size_t allocated_ = 0;
};

}  // namespace stallmap::trace
