#include "trace/analysis/name_cache.hpp"

#include <utility>

namespace stallmap::trace {

const NameCache::Entry& NameCache::entry(const CallRecord& call, ContentId origin) {
  const auto [found, is_new] = entries_[origin].try_emplace(call.function);
  Entry& entry = found->second;
  if (is_new) {
    entry.place = locate(process_, symbols_, origin, process_.function(call).name);
    entry.key = entry.place.call + '\n' + entry.place.site.describe();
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

const std::string& NameCache::name(const WorkRecord& work) {
  const ContentId kernel = work.kind == WorkKind::kKernel ? work.name_or_bytes : 0;
  const auto [found, is_new] =
      names_[kernel].try_emplace({work.kind, work.source, work.destination});
  if (is_new) found->second = describe(process_, work);
  return found->second;
}

}  // namespace stallmap::trace
