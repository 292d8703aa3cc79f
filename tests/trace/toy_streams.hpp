#pragma once

#include <optional>

#include "made_up.hpp"

namespace stallmap::trace {

/// Runs a program of several streams on a toy GPU and records it, in microseconds. The toy has one
/// copy engine each way, hardware queues and one thread for host functions, and starts whatever is
/// ready first. It shares no code with the model, so a second run gives a cure's true gain.
class ToyStreams : public MadeUp {
 public:
  static constexpr std::uint32_t kOtherBlocking = 16;
  static constexpr std::uint32_t kThird = 17;  // non-blocking

  explicit ToyStreams(std::uint32_t hardware_queues = 32) : hardware_queues_(hardware_queues) {
    process.streams[kOtherBlocking] = {{}, kOtherBlocking, 1, StreamFlags::kBlocking};
    process.streams[kThird] = {{}, kThird, 1, StreamFlags::kNonBlocking};
    process.devices[0] = {{}, 0, 2, 100, 32, 2048, 65536, 200 << 10};
  }

  void launch(int line, std::uint32_t stream, Nanoseconds time, bool fills_gpu = false) {
    Item& item = queue("cudaLaunchKernel", line, stream, time, fills_gpu ? kWholeGpu : kPartOfGpu);
    item.work = {.name_or_bytes = text("kernel" + std::to_string(line))};
    item.work->shape = {static_cast<std::uint16_t>(fills_gpu ? 5000 : 1), 256, 32, 0};
    const auto number = static_cast<std::uint16_t>(1 + stream % hardware_queues_);
    item.work->hardware_queue = number;
    const auto ahead = last_in_queue_.try_emplace(number, kNothing).first;
    item.ahead = std::exchange(ahead->second, items_.size() - 1);
  }
  void upload(int line, std::uint32_t stream, Nanoseconds time) {
    copy(queue("cudaMemcpyAsync", line, stream, time, kUploads), Memory::kPinned, Memory::kDevice);
  }
  void download(int line, std::uint32_t stream, Nanoseconds time) {
    copy(queue("cudaMemcpyAsync", line, stream, time, kDownloads), Memory::kDevice,
         Memory::kPinned);
  }
  void clear(int line, std::uint32_t stream) {
    queue("cudaMemsetAsync", line, stream, 2).work = {.kind = WorkKind::kMemset,
                                                      .destination = Memory::kDevice};
  }
  void function(int line, std::uint32_t stream, Nanoseconds time) {
    queue("cudaLaunchHostFunc", line, stream, time, kHostFunctions);
  }
  void record(int line, std::uint32_t stream, std::uint32_t event) {
    queue("cudaEventRecord", line, stream, 0);
    process.calls.back().subject = event;
    events_[event] = items_.size() - 1;
  }
  void wait(int line, std::uint32_t stream, std::uint32_t event) {
    Item& item = queue("cudaStreamWaitEvent", line, stream, 0);
    process.calls.back().subject = event;
    if (events_.contains(event)) item.follows.push_back(events_[event]);
  }

  /// Waits for the device.
  void drain(int line) {
    while (start_next()) continue;
    Nanoseconds end = clock_;
    for (const Item& item : items_) end = std::max(end, item.end);
    add_call("cudaDeviceSynchronize", line, end + 3, kUnknownStream);
  }

  [[nodiscard]] double run_time() const { return static_cast<double>(clock_) * 1000; }

  Findings traced() {
    process.records = process.calls.size() + process.work.size();
    return findings("", {.delay = 0});
  }

 private:
  enum Unit : std::uint8_t { kNoUnit, kPartOfGpu, kWholeGpu, kUploads, kDownloads, kHostFunctions };
  static constexpr std::size_t kNothing = SIZE_MAX;

  struct Item {
    std::uint32_t correlation;
    std::uint32_t stream;
    Nanoseconds queued;
    Nanoseconds length;
    Unit unit;
    std::vector<std::size_t> follows;
    std::size_t ahead = kNothing;  // in its hardware queue
    std::optional<WorkRecord> work;
    Nanoseconds start = -1;
    Nanoseconds end = -1;
  };

  void add_call(const std::string& name, int line, Nanoseconds end, std::uint32_t stream) {
    call(name, clock_, end, stream).origin = static_cast<ContentId>(line);
    process.origins[line].frames = {
        {text("/lib/libcudart.so"), 1, 0},
        {text("toy.py"), static_cast<std::uint64_t>(line), text("main")}};
    clock_ = end;
  }

  Item& queue(const std::string& name, int line, std::uint32_t stream, Nanoseconds length,
              Unit unit = kNoUnit) {
    add_call(name, line, clock_ + 3, stream);
    Item item{process.calls.back().correlation, stream, clock_ + 3, length, unit};
    const auto is_blocking = [&](std::uint32_t id) {
      return id == kBlocking || id == kOtherBlocking;
    };
    for (const auto& [other, last] : last_in_stream_) {
      if (other == stream || (stream == kLegacy && is_blocking(other)) ||
          (other == kLegacy && is_blocking(stream))) {
        item.follows.push_back(last);
      }
    }
    last_in_stream_[stream] = items_.size();
    return items_.emplace_back(std::move(item));
  }

  static void copy(Item& item, Memory from, Memory to) {
    const auto bytes = static_cast<std::uint64_t>(item.length) * 25'000;
    item.work = {
        .name_or_bytes = bytes, .kind = WorkKind::kCopy, .source = from, .destination = to};
  }

  /// When it could start, and since when it has been ready.
  std::optional<std::pair<Nanoseconds, Nanoseconds>> chance_of(const Item& item) {
    Nanoseconds ready = item.queued;
    for (const std::size_t earlier : item.follows) {
      if (items_[earlier].start < 0) return std::nullopt;
      ready = std::max(ready, items_[earlier].end + (item.length > 0 ? 1 : 0));
    }
    if (item.ahead != kNothing) {
      if (items_[item.ahead].start < 0) return std::nullopt;
      ready = std::max(ready, items_[item.ahead].start + 1);
    }
    return std::pair{std::max(ready, free_from_[item.unit == kPartOfGpu ? kWholeGpu : item.unit]),
                     ready};
  }

  bool start_next() {
    Item* next = nullptr;
    std::pair<Nanoseconds, Nanoseconds> best;
    for (Item& item : items_) {
      const auto chance = item.start < 0 ? chance_of(item) : std::nullopt;
      if (chance && (next == nullptr || *chance < best))
        std::tie(next, best) = std::pair{&item, *chance};
    }
    if (next == nullptr) return false;
    next->start = best.first;
    next->end = next->start + next->length;
    if (next->unit >= kWholeGpu) free_from_[next->unit] = next->end + 1;
    if (!next->work) return true;
    WorkRecord& work = process.work.emplace_back(*next->work);
    std::tie(work.correlation, work.stream, work.context) =
        std::tuple{next->correlation, next->stream, 1};
    std::tie(work.start, work.end) = std::pair{at(next->start), at(next->end)};
    return true;
  }

  std::uint32_t hardware_queues_;
  Nanoseconds clock_ = 0;
  std::vector<Item> items_;
  std::map<std::uint32_t, std::size_t> last_in_stream_;
  std::map<std::uint16_t, std::size_t> last_in_queue_;
  std::map<std::uint32_t, std::size_t> events_;
  std::array<Nanoseconds, kHostFunctions + 1> free_from_{};
};

}  // namespace stallmap::trace
