#pragma once

#include <mutex>
#include <unordered_set>

#include "trace/format/records.hpp"

namespace stallmap::trace {

/// Remembers which addresses came from a memory pool, since freeing those waits for nothing.
class PoolAddresses {
 public:
  void add(const void* address) {
    const std::scoped_lock lock(mutex_);
    addresses_.insert(address);
  }

  FreedMemory release(const void* address) {
    if (address == nullptr) return FreedMemory::kNothing;
    const std::scoped_lock lock(mutex_);
    return addresses_.erase(address) > 0 ? FreedMemory::kFromPool : FreedMemory::kOther;
  }

 private:
  std::mutex mutex_;
  std::unordered_set<const void*> addresses_;
};

}  // namespace stallmap::trace
