#include "trace/analysis/name_cache.hpp"

namespace stallmap::trace {

const NameCache::Entry& NameCache::entry(const CallRecord& call, ContentId origin) {
  const auto [found, is_new] = entries_.try_emplace({origin, call.function});
  Entry& entry = found->second;
  if (is_new) {
    entry.place = locate(process_, symbols_, origin, process_.function(call).name);
    entry.key = entry.place.call + '\n' + entry.place.site.describe();
  }
  return entry;
}

const std::string& NameCache::name(const WorkRecord& work) {
  const ContentId kernel = work.kind == WorkKind::kKernel ? work.name_or_bytes : 0;
  const auto [found, is_new] =
      names_.try_emplace({work.kind, work.source, work.destination, kernel});
  if (is_new) found->second = describe(process_, work);
  return found->second;
}

}  // namespace stallmap::trace
