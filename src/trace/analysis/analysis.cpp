#include "trace/analysis/analysis.hpp"

#include <algorithm>

#include "trace/analysis/diagnosis.hpp"
#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

template <class Map, class Amount>
auto ranked(Map& map, Amount amount) {
  std::vector<typename Map::mapped_type> values;
  for (auto& entry : map) values.push_back(std::move(entry.second));
  std::ranges::stable_sort(values, std::greater{}, amount);
  return values;
}

void keep_longest(std::vector<Stall>& stalls, std::size_t most) {
  if (stalls.size() <= most) return;
  const auto cut = stalls.begin() + static_cast<std::ptrdiff_t>(most);
  std::ranges::nth_element(stalls, cut, std::greater{}, &Stall::lost);
  stalls.erase(cut, stalls.end());
}

/// Quick calls are unwound only now and then. The others take the origin of the thread's last
/// unwound call of that function and kernel.
class OriginSamples {
 public:
  ContentId origin_of(const CallRecord& call, const WorkIndex& work) {
    const auto queued = work.queued_by(call);
    const ContentId kernel = queued.empty() ? 0 : queued.front()->name_or_bytes;
    ContentId& latest = latest_[{call.thread, call.function, kernel}];
    if (call.origin != 0) latest = call.origin;
    return latest;
  }

 private:
  std::map<std::tuple<std::uint32_t, std::uint16_t, ContentId>, ContentId> latest_;
};

}  // namespace

Analysis::Analysis(const Manifest& manifest, std::string wanted_kernel) {
  findings_.command = manifest.command;
  findings_.wanted_kernel = std::move(wanted_kernel);
  switch_to(manifest);
}

std::vector<Stall> Analysis::add(const Process& process, std::size_t most_kept) {
  const WorkIndex work(process);
  NameCache name_cache(process, manifest_->symbols);
  const Context context{process, work, name_cache};
  ++findings_.processes;
  findings_.calls += process.calls.size();
  findings_.records += process.records;
  findings_.dropped += process.dropped;
  findings_.recorded_time += static_cast<double>(process.ended - process.started);
  add_notes(context);
  add_transfers(context);
  add_launches(context);
  add_managed(context);
  return add_stalls(context, most_kept);
}

std::vector<Stall> Analysis::add_stalls(const Context& context, std::size_t most_kept) {
  Diagnosis diagnosis(context.process, context.work);
  OriginSamples samples;
  std::vector<Stall> kept;
  for (const CallRecord& call : context.process.calls) {
    const Function& function = context.process.function(call);
    const std::optional<Stall> stall = diagnosis.explain(call);
    if (call.created_context != 0) {
      findings_.set_up.amounts["starting CUDA"] +=
          static_cast<double>(context.process.end_of(call) - call.start);
    }
    ContentId origin = call.origin;
    if (origin == 0 ? stall.has_value() : !is_copy(function.kind)) {
      origin = samples.origin_of(call, context.work);
    }
    if (!stall) continue;
    add_stall(context, *stall, origin);
    if (stall->cause == Cause::kUnexplained && function.kind == CallKind::kSetUp) continue;
    kept.push_back(*stall);
    if (kept.size() > 2 * most_kept) keep_longest(kept, most_kept);
  }
  keep_longest(kept, most_kept);
  return kept;
}

void Analysis::add_stall(const Context& context, const Stall& stall, ContentId origin) {
  const auto& [process, work, name_cache] = context;
  const CallRecord& call = *stall.call;
  const NameCache::Entry& entry = name_cache.entry(call, origin);
  WorkRecord copy{};
  std::uint64_t bytes = 0;
  for (const WorkRecord* queued : work.queued_by(call)) {
    if (queued->kind == WorkKind::kKernel || queued->in_graph != 0) continue;
    copy = *queued;
    bytes += queued->name_or_bytes;
  }
  StallSite& site =
      slot(stalls_, entry.key, stall.cause, stall.evidence, copy.source, copy.destination);
  if (site.place.call.empty()) {
    site = {stall.cause, stall.evidence, entry.place, copy.source, copy.destination};
  }
  const auto lost = static_cast<double>(stall.lost);
  site.bytes += bytes;
  site.durations.add(lost);
  site.lost += lost;
  site.waiting += static_cast<double>(stall.waiting);
  site.staging += static_cast<double>(stall.staging);
  site.transfer += static_cast<double>(stall.transfer);
  site.never_returned |= call.end == 0;
  if (stall.awaited != nullptr) {
    site.awaited.amounts[name_cache.name(*stall.awaited)] += static_cast<double>(stall.waiting);
  }
  if (stall.holder != nullptr) {
    const Place& holder = name_cache.entry(*stall.holder).place;
    site.holders.amounts[holder.call + " from " + holder.site.describe()] += lost;
  }
  if (const std::string& range = process.text(process.origin(origin).range); !range.empty()) {
    site.ranges.amounts[range] += lost;
  }
}

Findings Analysis::finish() && {
  for (StallSite& site : ranked(stalls_, &StallSite::lost)) {
    if (site.cause == Cause::kUnexplained && call_kind(site.place.call) == CallKind::kSetUp &&
        site.durations.values.size() < kRepeatedSetUp * findings_.processes &&
        !site.never_returned) {
      findings_.set_up.amounts[site.place.call] += site.lost;
    } else if (site.lost < kSmallestFinding && !site.never_returned) {
      findings_.minor_time += site.lost;
    } else {
      findings_.stalls.push_back(std::move(site));
    }
  }
  findings_.transfers = ranked(transfers_, &TransferSite::bytes);
  findings_.launches = ranked(launches_, &LaunchSite::count);
  findings_.managed = ranked(managed_, &ManagedTraffic::bytes);
  return std::move(findings_);
}

}  // namespace stallmap::trace
