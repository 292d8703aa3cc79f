#include "trace/recorder/live_window.hpp"

#include <charconv>
#include <utility>

namespace stallmap::trace {
namespace {

/// The GPU is behind the host, so its records are collected for this much longer.
constexpr Nanoseconds kAfterglow = 1'000'000'000;

std::optional<Nanoseconds> time_setting(const char* name) {
  const std::string text = setting(name);
  Nanoseconds time = 0;
  std::from_chars(text.data(), text.data() + text.size(), time);
  return text.empty() ? std::nullopt : std::optional(time);
}

}  // namespace

LiveWindow::LiveWindow(RecordFile& file, std::function<void()> start_recording)
    : record_(file.window()),
      start_recording_(std::move(start_recording)),
      delay_(time_setting(kDelayVariable)),
      duration_(time_setting(kDurationVariable)),
      follows_profiler_api_(!setting(kProfilerApiVariable).empty()),
      awaits_cue_(follows_profiler_api_ || !setting(kRangeVariable).empty()) {}

void LiveWindow::begin() {
  if (!delay_ && !duration_ && !awaits_cue_) {
    start_recording_();
    is_open_ = true;
    return;
  }
  record_.state = WindowState::kWaiting;
  if (!awaits_cue_) on_cue();
}

void LiveWindow::on_cue() {
  const std::scoped_lock lock(mutex_);
  if (!due_) due_ = now() + delay_.value_or(0);
  if (record_.state == WindowState::kOpen) record_.end = 0;
  follow_clock();
}

void LiveWindow::on_range_left() {
  const std::scoped_lock lock(mutex_);
  if (record_.state == WindowState::kOpen) record_.end = now();
}

void LiveWindow::on_profiler_stop() {
  const std::scoped_lock lock(mutex_);
  if (due_ && record_.state != WindowState::kClosed) close();
}

bool LiveWindow::advance() {
  const std::scoped_lock lock(mutex_);
  follow_clock();
  return record_.state == WindowState::kClosed && now() - record_.end >= kAfterglow;
}

void LiveWindow::follow_clock() {
  if (record_.state == WindowState::kWaiting && due_ && now() >= *due_) {
    record_.state = WindowState::kOpen;
    start_recording_();
    record_.start = now();
    is_open_ = true;
  }
  if (record_.state == WindowState::kOpen && duration_ && now() - record_.start >= *duration_) {
    close();
  }
}

void LiveWindow::close() {
  is_open_ = false;
  record_.end = now();
  record_.state = WindowState::kClosed;
}

}  // namespace stallmap::trace
