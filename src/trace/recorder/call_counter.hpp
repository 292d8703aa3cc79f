#pragma once

#include <array>

#include "trace/recorder/record_file.hpp"

namespace stallmap::trace {

/// Counts one thread's calls in place in the file, so the counts survive a kill and need no lock.
class CallCounter {
 public:
  static constexpr std::size_t kFunctions = 4096;

  void add(RecordFile& file, std::uint16_t function) {
    CallCount*& slot = slots_[function];
    if (slot == nullptr) [[unlikely]] {
      if (record_ == nullptr || used_ == record_->counts.size()) {
        if (record_ != nullptr) slots_ = {};
        used_ = 0;
        record_ = writer_.append(file, CountsRecord{});
        if (record_ == nullptr) return;
      }
      slot = &record_->counts[used_++];
      slot->function = function;
    }
    ++slot->calls;
  }

  /// The calls so far turned out to be the runtime's, and not the program's.
  void forget() {
    if (record_ == nullptr) return;
    for (CallCount& count : record_->counts) count.calls = 0;
  }

 private:
  RecordWriter writer_;
  CountsRecord* record_ = nullptr;
  std::size_t used_ = 0;
  std::array<CallCount*, kFunctions> slots_{};
};

}  // namespace stallmap::trace
