#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

namespace stallmap::trace {

/// Notices damage and edits, not forgery. Saved traces store its values, so it must never change.
class Checksum {
 public:
  /// Every piece but the last must be whole 8-byte words.
  void add(std::span<const char> bytes) {
    for (std::size_t next = 0; next < bytes.size(); next += sizeof state_) {
      std::uint64_t word = 0;
      if (bytes.size() - next >= sizeof word) [[likely]] {
        std::memcpy(&word, &bytes[next], sizeof word);  // one load, unlike a copy of any size
      } else {
        std::memcpy(&word, &bytes[next], bytes.size() - next);
      }
      state_ = (state_ ^ word) * 0x9E3779B97F4A7C15;
      state_ ^= state_ >> 32U;
    }
    length_ += bytes.size();
  }
  [[nodiscard]] std::uint64_t value() const { return state_ + length_; }

 private:
  std::uint64_t state_ = 1;
  std::uint64_t length_ = 0;
};

}  // namespace stallmap::trace
