#pragma once

#include <set>
#include <utility>

#include "made_up.hpp"

namespace stallmap::trace {

/// Runs a program on a toy GPU and records it, in microseconds. Run again with some lines cured, it
/// gives the true gain that a prediction from the first trace is held to.
class ToyProgram : public MadeUp {
 public:
  explicit ToyProgram(std::set<int> cured = {}) : cured_(std::move(cured)) {}

  void host(Nanoseconds time) { clocks_[thread_] += time; }

  void launch(Nanoseconds time, std::uint32_t stream = kFirst, const std::string& name = "solve") {
    const Nanoseconds start = std::max(clocks_[thread_] + 10, ends_[stream] + 1);
    record("cudaLaunchKernel", 0, clocks_[thread_] + 5);
    runs(name, stream, start, ends_[stream] = start + time);
  }

  void synchronize(int line, std::uint32_t stream = kFirst) {
    wait("cudaStreamSynchronize", line, ends_[stream], stream);
  }

  /// A call that waits for all streams.
  void drain(int line, const std::string& name = "cudaDeviceSynchronize") {
    Nanoseconds end = 0;
    for (const auto& stream : ends_) end = std::max(end, stream.second);
    wait(name, line, end, kUnknownStream);
  }

  /// Orders one stream behind another, in a way that leaves no record.
  void order(std::uint32_t stream, std::uint32_t behind) {
    ends_[stream] = std::max(ends_[stream], ends_[behind]);
  }

  void host_function(Nanoseconds time) {
    ends_[kFirst] = std::max(ends_[kFirst], clocks_[thread_]) + time;
  }

  void on_thread(std::uint32_t thread) { thread_ = thread; }

  /// This thread sleeps until `thread` has come as far as it has.
  void follow(std::uint32_t thread) {
    clocks_[thread_] = std::max(clocks_[thread_], clocks_[thread]) + 20;
  }

  [[nodiscard]] double run_time() const {
    Nanoseconds end = 0;
    for (const auto& clock : clocks_) end = std::max(end, clock.second);
    return static_cast<double>(end) * 1000;
  }

  /// Numbers the calls in order of entry, as the threads were written one after the other.
  Findings traced(const Window& window = {}) {
    std::ranges::stable_sort(process.calls, {}, &CallRecord::start);
    std::map<std::uint32_t, std::uint32_t> numbers;
    for (std::uint32_t number = 0; CallRecord & call : process.calls) {
      call.correlation = numbers[std::exchange(call.correlation, 0)] = ++number;
    }
    for (WorkRecord& work : process.work) work.correlation = numbers.at(work.correlation);
    process.records = process.calls.size() + process.work.size();
    return findings("", window);
  }

  std::string range;  // of the calls to come

 private:
  void wait(const std::string& name, int line, Nanoseconds until, std::uint32_t stream) {
    if (!cured_.contains(line)) record(name, line, std::max(clocks_[thread_], until) + 3, stream);
  }

  void record(const std::string& name, int line, Nanoseconds end,
              std::uint32_t stream = kUnknownStream) {
    CallRecord& record = call(name, clocks_[thread_], end, stream);
    record.thread = thread_;
    clocks_[thread_] = end;
    if (line == 0) return;
    record.origin = text(range) + line;
    process.origins[record.origin] = {
        text(range),
        0,
        {{text("/lib/libcudart.so"), 1, 0},
         {text("toy.py"), static_cast<std::uint64_t>(line), text("main")}}};
  }

  std::set<int> cured_;
  std::uint32_t thread_ = 1;
  std::map<std::uint32_t, Nanoseconds> clocks_;
  std::map<std::uint32_t, Nanoseconds> ends_;
};

}  // namespace stallmap::trace
