#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "trace/recorder/record_file.hpp"

namespace stallmap::trace {

/// Decides when a process records, as its environment asks, and keeps its WindowRecord.
class LiveWindow {
 public:
  /// `start_recording` is called at most once, by the thread that opens the window.
  LiveWindow(RecordFile& file, std::function<void()> start_recording);

  /// Opens at once if no window was asked for, and otherwise begins to wait for it.
  void begin();

  /// The program entered the wanted NVTX range, or called cudaProfilerStart.
  void on_cue();
  void on_range_left();
  void on_profiler_stop();

  /// Call it regularly. True once the window has closed and its work has had time to end.
  bool advance();

  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_acquire); }
  [[nodiscard]] bool follows_profiler_api() const { return follows_profiler_api_; }

 private:
  void follow_clock();
  void close();

  WindowRecord& record_;
  std::function<void()> start_recording_;
  std::optional<Nanoseconds> delay_;
  std::optional<Nanoseconds> duration_;
  bool follows_profiler_api_;
  bool awaits_cue_;
  std::mutex mutex_;
  std::optional<Nanoseconds> due_;
  std::atomic<bool> is_open_ = false;
};

}  // namespace stallmap::trace
