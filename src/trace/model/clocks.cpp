#include "trace/model/clocks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <span>

#include "trace/model/graph.hpp"

namespace stallmap::trace {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Twice what NTP may add to the pace of the host's clock.
constexpr double kFastestDrift = 1e-3;
/// Even the quickest launch or wake-up leaves about this much between the two clocks' events.
constexpr double kLatency = 4'000;
/// Within this span only the tightest bound of each kind is kept.
constexpr Nanoseconds kBucket = 2'000'000;

/// At `time` on its own clock, the GPU's lateness was at least, or at most, `lateness`.
struct ClockBound {
  Nanoseconds time;
  Nanoseconds lateness;
  bool is_least;
};

class ClockBounds {
 public:
  void add(const ClockBound& bound) {
    // Bounds come nearly in order, so the last bucket is tried first.
    auto& buckets = bound.is_least ? least_ : most_;
    ClockBound& kept = buckets
                           .try_emplace(buckets.empty() ? buckets.end() : std::prev(buckets.end()),
                                        bound.time / kBucket, bound)
                           ->second;
    if (bound.is_least ? bound.lateness > kept.lateness : bound.lateness < kept.lateness) {
      kept = bound;
    }
  }
  [[nodiscard]] std::vector<ClockBound> by_time() const {
    std::vector<ClockBound> bounds;
    for (const auto& entry : most_) bounds.push_back(entry.second);
    for (const auto& entry : least_) bounds.push_back(entry.second);
    std::ranges::stable_sort(bounds, {}, &ClockBound::time);
    return bounds;
  }

 private:
  std::map<Nanoseconds, ClockBound> least_;  // by bucket
  std::map<Nanoseconds, ClockBound> most_;
};

bool has_gpu_times(const WorkRecord& work) { return work.end != 0 && !is_between_hosts(work); }

/// Follows the calls in order, and notes what each proves about each device's clock.
class BoundFinder {
 public:
  explicit BoundFinder(const Process& process) {
    const WorkIndex index(process);
    // A device synchronization's record may not say which context it was for.
    const bool one_context = std::ranges::all_of(process.work, [&](const WorkRecord& work) {
      return work.context == process.work.front().context;
    });
    for (const CallRecord& call : process.calls) {
      if (call.failed != 0 || call.end == 0) continue;
      const CallKind kind = process.kind(call);
      for (const WorkRecord* work : index.queued_by(call)) queued(call, kind, *work);
      const HostWait wait = is_transfer(kind) ? HostWait::kNothing : process.wait_of(call, nullptr);
      if (wait == HostWait::kStream) waited(call, streams_[call.stream]);
      if (wait == HostWait::kEvent) waited(call, events_[call.subject]);
      if (kind == CallKind::kDeviceSynchronize && one_context) waited(call, anywhere_);
      if (kind == CallKind::kRelease && wait == HostWait::kDevice) may_have_waited(call, anywhere_);
      if (kind == CallKind::kEventRecord) {
        const Latest& before = streams_[call.stream];
        events_[call.subject] = {before.queued <= call.start ? before.work : nullptr, call.end};
      }
    }
  }

  std::map<std::uint32_t, ClockBounds> by_device;

 private:
  struct Latest {
    const WorkRecord* work = nullptr;
    Nanoseconds queued = 0;  // only a call that begins later is sure to wait for it
  };

  void queued(const CallRecord& call, CallKind kind, const WorkRecord& work) {
    if (!has_gpu_times(work)) return;
    const Nanoseconds lateness = work.start - call.start;
    by_device[work.device].add({work.start, lateness, false});
    Nanoseconds& most = most_lateness_.try_emplace(work.device, lateness).first->second;
    most = std::min(most, lateness);
    for (Latest* latest : {&streams_[work.stream], &anywhere_}) {
      if (latest->work == nullptr || work.end > latest->work->end) *latest = {&work, call.end};
    }
    if (kind == CallKind::kSynchronousCopy && on_host(work.destination)) {
      waited(call, {&work, call.start});
    } else if (work.destination == Memory::kPageable) {
      may_have_waited(call, {&work, call.start});
    }
  }

  void waited(const CallRecord& call, const Latest& latest) {
    if (latest.work == nullptr || latest.queued > call.start) return;
    by_device[latest.work->device].add({latest.work->end, latest.work->end - call.end, true});
  }

  /// CUDA does not promise that such a call waits. A long one did, if its work seems to outlast it
  /// by no more than every launch so far seems to have been delayed.
  void may_have_waited(const CallRecord& call, const Latest& latest) {
    if (latest.work == nullptr || call.end - call.start < kShortestUnexplained) return;
    const Nanoseconds lateness = latest.work->end - call.end;
    if (lateness > 0 && lateness <= most_lateness_.at(latest.work->device)) waited(call, latest);
  }

  std::unordered_map<std::uint32_t, Nanoseconds> most_lateness_;  // by device
  std::unordered_map<std::uint32_t, Latest> streams_;
  std::unordered_map<std::uint32_t, Latest> events_;
  Latest anywhere_;
};

/// The offsets, at the time of the first bound, that a given drift leaves possible.
struct OffsetRange {
  double least = -kInfinity;
  double most = kInfinity;

  OffsetRange(std::span<const ClockBound> bounds, double drift) {
    for (const ClockBound& bound : bounds) {
      const double offset = static_cast<double>(bound.lateness) -
                            drift * static_cast<double>(bound.time - bounds.front().time);
      if (bound.is_least) least = std::max(least, offset);
      if (!bound.is_least) most = std::min(most, offset);
    }
  }
  [[nodiscard]] double width() const { return most - least; }
};

/// The width is concave in the drift, so a ternary search finds its peak.
double best_drift(std::span<const ClockBound> bounds) {
  double low = -kFastestDrift;
  double high = kFastestDrift;
  for (int step = 0; step < 50; ++step) {
    const double third = (high - low) / 3;
    if (OffsetRange(bounds, low + third).width() < OffsetRange(bounds, high - third).width()) {
      low += third;
    } else {
      high -= third;
    }
  }
  return (low + high) / 2;
}

/// The lateness from `start` on.
struct ClockLine {
  Nanoseconds start;
  Nanoseconds end;
  double offset;
  double drift;
};

struct ClockFit {
  std::vector<ClockLine> lines;
  double conflict = 0;

  /// Where no one line fits, as when a clock is stepped or changes its pace, each half gets its
  /// own.
  void add(std::span<const ClockBound> bounds) {
    const double drift = OffsetRange(bounds, 0).width() >= 0 ? 0 : best_drift(bounds);
    const OffsetRange range(bounds, drift);
    const Nanoseconds start = bounds.front().time;
    const Nanoseconds end = bounds.back().time;
    if (range.width() >= 0) {
      const double margin = std::min(kLatency, range.width() / 2);
      const bool is_right = drift == 0 && range.least <= 0 && range.most >= 0;
      const double offset = std::min(std::max(0.0, range.least + margin), range.most - margin);
      lines.push_back({start, end, is_right ? 0 : offset, drift});
    } else if (const auto later = std::ranges::upper_bound(bounds, start + (end - start) / 2, {},
                                                           &ClockBound::time);
               end - start > kBucket) {
      add({bounds.begin(), later});
      add({later, bounds.end()});
    } else {
      conflict = std::max(conflict, -range.width());
      lines.push_back({start, end, 0, 0});
    }
  }

  [[nodiscard]] Nanoseconds lateness_at(Nanoseconds time) const {
    auto line = std::ranges::upper_bound(lines, time, {}, &ClockLine::start);
    // A bound stands for its whole bucket, so between two lines the nearer one holds.
    if (line == lines.end() ||
        (line != lines.begin() && time - std::prev(line)->end < line->start - time)) {
      --line;
    }
    return std::llround(line->offset + line->drift * static_cast<double>(time - line->start));
  }
};

}  // namespace

void align_clocks(Process& process) {
  std::map<std::uint32_t, ClockFit> fits;
  for (const auto& [device, bounds] : BoundFinder(process).by_device) {
    fits[device].add(bounds.by_time());
    process.clock_conflict =
        std::max<Nanoseconds>(process.clock_conflict, std::llround(fits[device].conflict));
  }
  for (WorkRecord& work : process.work) {
    const auto fit = fits.find(work.device);
    if (fit == fits.end() || !has_gpu_times(work)) continue;
    const Nanoseconds lateness = fit->second.lateness_at(work.end);
    process.clock_correction = std::max(process.clock_correction, std::abs(lateness));
    work.end = std::max<Nanoseconds>(1, work.end - lateness);
    work.start =
        std::clamp<Nanoseconds>(work.start - fit->second.lateness_at(work.start), 1, work.end);
  }
  process.arrange();
}

}  // namespace stallmap::trace
