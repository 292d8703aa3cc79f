#include "trace/readers/format1_checks.hpp"

#include <algorithm>
#include <unordered_set>

namespace stallmap::trace {

void StretchModel::add(std::uint64_t writer, std::uint64_t offset, std::uint64_t bytes) {
  if (page_ == 0) page_ = std::max(offset, kSmallestPage);  // the header has a page to itself
  Stretch& stretch = stretches_[writer];
  if (offset >= stretch.end) {
    // A writer moves on only when its stretch is full, so otherwise a new thread has the old id.
    const std::uint64_t doubled = stretch.used_to + bytes > stretch.end ? 2 * stretch.size : 0;
    const std::uint64_t wanted = std::max(bytes, std::min<std::uint64_t>(doubled, kLargestStretch));
    stretch.size = (wanted + page_ - 1) / page_ * page_;
    stretch.end = offset + stretch.size;
    least_size_ = std::max(least_size_, stretch.end);
  }
  stretch.used_to = offset + bytes;
}

bool StretchModel::ends_at_a_seam() const {
  constexpr std::uint64_t kWorkRecordBytes = 48;  // in format 1
  const auto last = stretches_.find(kSharedWriter);
  return last != stretches_.end() && last->second.used_to + kWorkRecordBytes > last->second.end;
}

bool has_loose_ends(const Process& process) {
  if (!process.finished || process.dropped > 0 || !process.problem.empty()) return false;
  const auto lacks_text = [&](ContentId id) { return id != 0 && !process.texts.contains(id); };
  const auto is_loose_call = [&](const CallRecord& call) {
    return !process.functions.contains(call.function) ||
           (call.origin != 0 && !process.origins.contains(call.origin));
  };
  // Work that comes after the last call shows that later calls are gone.
  const std::uint32_t last_call = process.calls.empty() ? 0 : process.calls.back().correlation;
  const auto is_loose_work = [&](const WorkRecord& work) {
    return (!process.light && work.correlation > last_call) ||
           (work.kind == WorkKind::kKernel && lacks_text(work.name_or_bytes));
  };
  // CUPTI describes a context's streams as it creates the context.
  const bool lacks_streams =
      process.streams.empty() && std::ranges::any_of(process.calls, &CallRecord::created_context);
  std::unordered_set<ContentId> used_origins;
  for (const CallRecord& call : process.calls) used_origins.insert(call.origin);
  const auto is_unused = [&](const auto& origin) { return !used_origins.contains(origin.first); };
  return lacks_streams || std::ranges::any_of(process.origins, is_unused) ||
         std::ranges::any_of(process.calls, is_loose_call) ||
         std::ranges::any_of(process.work, is_loose_work);
}

bool could_lack_gpu_records(const Process& process) {
  std::unordered_set<std::uint32_t> recorded;
  for (const WorkRecord& work : process.work) recorded.insert(work.correlation);
  return !process.managed.empty() ||
         std::ranges::any_of(process.calls, [&](const CallRecord& call) {
           const CallKind kind = process.kind(call);
           const bool queues_work = is_transfer(kind) || kind == CallKind::kGraphLaunch ||
                                    (kind == CallKind::kKernelLaunch && !process.light);
           return process.function(call).name.ends_with("Managed") ||
                  (queues_work && call.failed == 0 && !recorded.contains(call.correlation));
         });
}

bool names_lost_records(const Symbols& symbols, const Addresses& recorded) {
  return std::ranges::any_of(symbols, [&](const auto& binary) {
    const auto addresses = recorded.find(binary.first);
    return std::ranges::any_of(binary.second, [&](const auto& named) {
      return addresses == recorded.end() || !addresses->second.contains(named.first);
    });
  });
}

}  // namespace stallmap::trace
