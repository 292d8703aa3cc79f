#include <algorithm>

#include "trace/readers/process.hpp"

namespace stallmap::trace {
namespace {

/// Work that was still queued when the recording stopped has no times, so the window ends before
/// the call that queued it.
void cut_before_unfinished_work(Process& process) {
  const CallRecord* first = nullptr;
  for (const WorkRecord& work : std::ranges::equal_range(process.work, 0, {}, &WorkRecord::end)) {
    const CallRecord* call = process.call(work.correlation);
    if (call != nullptr && (first == nullptr || call < first)) first = call;
  }
  if (first == nullptr) return;
  process.window_cut = std::max<Nanoseconds>(0, process.window.end - first->start);
  process.window.end -= process.window_cut;
  process.calls.resize(static_cast<std::size_t>(first - process.calls.data()));
}

}  // namespace

void trim_to_window(Process& process) {
  if (!process.has_window()) return;
  if (process.has_closed_window()) cut_before_unfinished_work(process);
  const auto is_outside = [&](const auto& record) {
    return process.calls.empty() || record.correlation < process.calls.front().correlation ||
           record.correlation > process.calls.back().correlation;
  };
  // Another thread's call may have begun just too late, and yet before the last that was recorded.
  std::erase_if(process.work, [&](const WorkRecord& work) {
    return is_outside(work) || (work.end == 0 && process.call(work.correlation) == nullptr);
  });
  std::erase_if(process.batches, is_outside);
}

}  // namespace stallmap::trace
