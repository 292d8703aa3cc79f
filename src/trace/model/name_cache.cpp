#include "trace/model/name_cache.hpp"

#include <utility>

#include "trace/readers/demangle.hpp"

namespace stallmap::trace {

const NameCache::Entry& NameCache::entry(const CallRecord& call, ContentId origin) {
  const auto [found, is_new] = entries_[origin].try_emplace(call.function);
  Entry& entry = found->second;
  if (is_new) {
    entry.place = locate(process_, symbols_, origin, process_.function(call).name);
    entry.key = entry.place.call + '\n' + entry.place.site.describe();
    entry.range = process_.text(process_.origin(origin).range);
    if (entry.place.is_in_backward_thread) {
      if (!std::exchange(has_sought_backward_, true))
        backward_ = only_backward_call(process_, symbols_);
      if (backward_) {
        entry.place.through = entry.place.site.describe() + ", on the backward thread";
        entry.place.site = backward_->site;
        entry.place.callers.clear();
      }
    }
  }
  return entry;
}

const NameCache::Entry& NameCache::likely_entry(const CallRecord& call, const WorkIndex& work) {
  if (call.origin != 0) return entry(call);
  const auto likenesses = [&](const CallRecord& one) {
    const auto queued = work.queued_by(one);
    const ContentId kernel = queued.empty() ? 0 : queued.front()->name_or_bytes;
    const std::uint32_t stream = queued.empty() ? one.stream : queued.front()->stream;
    return std::array{Likeness{one.function, kernel, one.thread, stream},
                      Likeness{one.function, kernel, 0, 0}};
  };
  if (!samples_) {
    samples_.emplace();
    for (const CallRecord& other : process_.calls) {
      if (other.origin == 0 || always_has_stack(process_.kind(other))) continue;
      for (const Likeness& likeness : likenesses(other)) (*samples_)[likeness].push_back(&other);
    }
  }
  for (const Likeness& likeness : likenesses(call)) {
    const auto found = samples_->find(likeness);
    if (found == samples_->end()) continue;
    const auto later = std::ranges::upper_bound(found->second, &call);
    return entry(call, (later == found->second.begin() ? *later : *std::prev(later))->origin);
  }
  return entry(call);
}

std::string_view name_of(Memory memory) {
  return std::array{"", "pageable", "pinned", "device", "array", "managed"}.at(
      std::to_underlying(memory));
}

const std::string& NameCache::name(const WorkRecord& work) {
  const ContentId kernel = work.kind == WorkKind::kKernel ? work.name_or_bytes : 0;
  const auto [found, is_new] =
      names_[kernel].try_emplace({work.kind, work.source, work.destination});
  std::string& name = found->second;
  if (!is_new) return name;
  if (work.kind == WorkKind::kKernel) return name = kernel_label(demangle(process_.text(kernel)));
  if (work.kind == WorkKind::kMemset) return name = "memset";
  return name.append("copy ")
      .append(name_of(work.source))
      .append(" to ")
      .append(name_of(work.destination));
}

}  // namespace stallmap::trace
