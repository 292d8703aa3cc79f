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

void mark_gains(const Prediction& prediction, std::vector<Stall>& stalls) {
  for (Stall& stall : stalls) {
    if (stall.suspect == kNone) continue;
    const Prediction::Suspect& suspect = prediction.suspects()[stall.suspect];
    stall.is_worth_curing = suspect.joint_gain > 0;
    stall.is_latent = suspect.is_latent;
    stall.gain = stall.is_worth_curing ? suspect.joint_gain : suspect.gain_alone;
  }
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

Analysis::Analysis(const Manifest& manifest, std::string wanted_kernel, Window window)
    : window_(std::move(window)) {
  findings_.has_window = window_.is_chosen();
  findings_.command = manifest.command;
  findings_.wanted_kernel = std::move(wanted_kernel);
  switch_to(manifest);
}

std::vector<Stall> Analysis::add(const Process& process, std::size_t most_kept) {
  const WorkIndex work(process);
  NameCache name_cache(process, manifest_->symbols);
  const Context context{process, work, name_cache};
  period_ = find_period(process, window_);
  findings_.has_window |= period_.is_chosen;
  ++findings_.processes;
  findings_.calls += process.calls.size() - process.sleeps_among_calls;
  findings_.records += process.records;
  findings_.dropped += process.dropped;
  findings_.recorded_time += static_cast<double>(process.ended - process.started);
  add_notes(context);
  add_transfers(context);
  add_launches(context);
  add_managed(context);
  add_call_counts(context);
  return add_stalls(context, most_kept);
}

std::vector<Stall> Analysis::add_stalls(const Context& context, std::size_t most_kept) {
  const auto& [process, work, name_cache] = context;
  const Obstacle obstacle = obstacle_to_gains(context);
  if (obstacle != Obstacle::kNone && obstacle != Obstacle::kNoWork)
    findings_.outlook.obstacle = obstacle;
  std::optional<Prediction> prediction;
  if (obstacle == Obstacle::kNone) prediction.emplace(process, work, period_, name_cache);

  Diagnosis diagnosis(process, work);
  OriginSamples samples;
  std::unordered_map<const NameCache::Entry*, std::uint64_t> counts;
  std::vector<Stall> kept;
  for (const CallRecord& call : process.calls) {
    const CallKind kind = process.function(call).kind;
    const Interval time{call.start, process.end_of(call)};
    const bool is_steady = period_.phase_of(time) == Phase::kSteady;
    std::optional<Stall> stall = diagnosis.explain(call);
    ContentId origin = call.origin;
    if (origin == 0 ? stall.has_value() : !is_copy(kind)) origin = samples.origin_of(call, work);
    if (!stall && prediction && is_steady) stall = short_wait(process, work, call);

    const NameCache::Entry* entry = nullptr;
    if (!period_.excludes(time)) {
      findings_.calls_in_period += is_steady ? 1 : 0;
      if (call.created_context != 0) {
        findings_.set_up.amounts["starting CUDA"] += static_cast<double>(time.end - time.start);
      }
      if (stall || always_has_stack(kind)) entry = &name_cache.entry(call, origin);
      if (always_has_stack(kind)) ++counts[entry];
    }
    Prediction::Charge charge;
    if (prediction) {
      charge = prediction->add(call, stall ? &*stall : nullptr, stall ? entry : nullptr,
                               diagnosis.tracer_time(call));
    }
    if (!stall || entry == nullptr) continue;

    StallSite& site = add_stall(context, *stall, *entry, origin);
    stall->suspect = charge.unseen > 0 ? kNone : charge.suspect;
    if (charge.suspect != kNone) {
      if (site.suspect.empty()) site.suspect = prediction->suspects()[charge.suspect].key;
      site.gpu_idle = site.gpu_idle.value_or(0) + static_cast<double>(charge.gpu_idle);
      site.unseen += static_cast<double>(charge.unseen);
    }
    if (stall->cause == Cause::kUnexplained && kind == CallKind::kSetUp) continue;
    kept.push_back(*stall);
    if (kept.size() > 2 * most_kept) keep_longest(kept, most_kept);
  }
  for (const auto& [entry, count] : counts) calls_[entry->key] += count;
  if (prediction) {
    add_gains(*prediction);
    mark_gains(*prediction, kept);
  }
  std::erase_if(kept, [](const Stall& stall) {
    return stall.is_short && !stall.is_worth_curing && !stall.is_latent;
  });
  keep_longest(kept, most_kept);
  return kept;
}

StallSite& Analysis::add_stall(const Context& context, const Stall& stall,
                               const NameCache::Entry& entry, ContentId origin) {
  const auto& [process, work, name_cache] = context;
  const CallRecord& call = *stall.call;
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
  if (!entry.place.through.empty()) site.throughs.amounts[entry.place.through] += lost;
  if (!entry.place.library_line.empty())
    site.library_lines.amounts[entry.place.library_line] += lost;
  // One line can reach several uses of a library, and none of them speaks for all.
  if (site.place.use != entry.place.use) site.place.use = nullptr;
  site.largest_copy = std::max(site.largest_copy, bytes);
  if (stall.is_short) {
    ++site.short_waits;
    site.short_time += lost;
    return site;
  }
  const Phase phase = period_.phase_of({call.start, process.end_of(call)});
  site.lost_by_phase.at(static_cast<std::size_t>(phase)) += lost;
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
  if (stall.host_function != nullptr) {
    const std::string queued = name_cache.entry(*stall.host_function).place.site.describe();
    site.awaited.amounts["a host function from " + queued] += static_cast<double>(stall.waiting);
  }
  if (const std::string& range = process.text(process.origin(origin).range); !range.empty()) {
    site.ranges.amounts[range] += lost;
  }
  return site;
}

Findings Analysis::finish() && {
  rank_gains();
  const auto is_set_up = [&](const StallSite& site) {
    return site.cause == Cause::kUnexplained && call_kind(site.place.call) == CallKind::kSetUp &&
           site.durations.values.size() < kRepeatedSetUp * findings_.processes;
  };
  const auto is_listed = [&](const StallSite& site) {
    return site.never_returned || (site.lost >= kSmallestFinding && !is_set_up(site));
  };
  std::set<std::string> listed_suspects;
  for (auto& [key, site] : stalls_) {
    site.calls = calls_[std::get<0>(key)];
    if (!findings_.outlook.is_known()) site.gpu_idle.reset();
    if (is_listed(site)) listed_suspects.insert(site.suspect);
  }
  for (StallSite& site : ranked(stalls_, &StallSite::lost)) {
    // A line that is worth curing, now or later, has a row, however little time it lost.
    const bool matters = site.finding != 0 || site.is_latent;
    if (is_listed(site) || (matters && !listed_suspects.contains(site.suspect))) {
      findings_.stalls.push_back(std::move(site));
    } else if (is_set_up(site)) {
      findings_.set_up.amounts[site.place.call] += site.lost;
    } else {
      findings_.minor_time += site.lost;
    }
  }
  link_gains();
  findings_.transfers = ranked(transfers_, &TransferSite::bytes);
  findings_.launches = ranked(launches_, &LaunchSite::count);
  findings_.managed = ranked(managed_, &ManagedTraffic::bytes);
  return std::move(findings_);
}

}  // namespace stallmap::trace
