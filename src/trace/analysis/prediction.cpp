#include "trace/analysis/prediction.hpp"

#include <algorithm>
#include <cmath>

#include "trace/analysis/ranking.hpp"
#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

/// Ranking N candidates takes up to N * N / 2 replays, so a long trace gets fewer of them.
constexpr double kReplayBudget = 1e9;
constexpr std::size_t kFewestCandidates = 8;
/// A quick launch has no stack, so a pause is named after a call at most this much later.
constexpr std::size_t kMostCallsToStack = 1000;

std::vector<Interval> pauses_in(const Process& process, Interval period) {
  std::vector<Interval> pauses;
  Nanoseconds next_start = period.end;
  for (auto work = process.work.rbegin(); work != process.work.rend(); ++work) {
    if (work->end <= period.start) break;
    if (work->end < next_start) pauses.push_back({work->end, next_start});
    next_start = std::min(next_start, work->start);
  }
  if (next_start > period.start) pauses.push_back({period.start, next_start});
  std::ranges::reverse(pauses);
  return pauses;
}

/// One cure removes all of a line's waits, but not its loading or its allocations.
char kind_of_cure(Cause cause) {
  if (cause == Cause::kLazyLoading) return 'l';
  if (cause == Cause::kFullQueue) return 'q';
  return cause == Cause::kUnexplained ? 'u' : 'w';
}

}  // namespace

Prediction::Prediction(const Process& process, const WorkIndex& work, const Period& period,
                       NameCache& name_cache)
    : process_(process),
      period_(period),
      name_cache_(name_cache),
      builder_(process, work, period),
      pauses_(pauses_in(process, period)) {}

std::uint32_t Prediction::suspect_for(const Stall& wait, const NameCache::Entry& entry) {
  // A thread that another holds is freed by curing the other's call.
  if (const auto holder = of_long_calls_.find(wait.holder); holder != of_long_calls_.end()) {
    return holder->second;
  }
  const char kind = kind_of_cure(wait.cause);
  const auto [known, is_new] = by_entry_[&entry].try_emplace(kind);
  if (is_new) {
    const std::string key =
        kind + (entry.place.site.is_known() ? entry.place.site.describe() : entry.key);
    const auto [found, is_new_key] = by_key_.try_emplace(key, suspects_.size());
    if (is_new_key) suspects_.push_back({key});
    known->second = found->second;
  }
  return known->second;
}

/// The idle time during a call, and that which follows at once. None is counted twice.
Nanoseconds Prediction::idle_around(Interval call) {
  Nanoseconds idle = 0;
  const Nanoseconds from = std::max(call.start, charged_until_);
  for (; next_pause_ < pauses_.size() && pauses_[next_pause_].start <= call.end; ++next_pause_) {
    const Interval& pause = pauses_[next_pause_];
    idle += pause.overlap(from, pause.end);
    charged_until_ = pause.end;
  }
  return idle;
}

Prediction::Charge Prediction::add(const CallRecord& call, const Stall* wait,
                                   const NameCache::Entry* entry, Nanoseconds tracer_time) {
  const Interval time{call.start, process_.end_of(call)};
  const Phase phase = period_.phase_of(time);
  is_past_period_ |= phase == Phase::kShutdown;
  if (is_past_period_) return {};
  Charge charge;
  if (entry != nullptr && phase == Phase::kSteady) {
    charge = {suspect_for(*wait, *entry), idle_around(time)};
    Suspect& suspect = suspects_[charge.suspect];
    suspect.weight += static_cast<double>(wait->lost + charge.gpu_idle);
    const CallKind kind = process_.function(call).kind;
    if (wait->cause == Cause::kUnexplained && kind == CallKind::kSetUp) ++suspect.set_ups;
    if (wait->lost >= kShortestHold && !is_synchronize(kind))
      of_long_calls_[&call] = charge.suspect;
  }
  const Nanoseconds unseen = builder_.add(call, wait, tracer_time, charge.suspect);
  if (phase == Phase::kSteady) unseen_ += charge.unseen = unseen;
  return charge;
}

void Prediction::add_idle_time(const IdleTime& idle, Outlook& totals) {
  // A synchronization behind something unrecorded looks like host code to the GPU.
  const double unseen = std::min(static_cast<double>(unseen_), idle.in_host_code);
  totals.idle_between_launches += idle.between_launches;
  totals.idle_unexplained += idle.held + unseen;
  totals.idle_in_host_code += idle.in_host_code - unseen;
  for (const auto& [step, pause] : idle.ended_by) {
    const std::span later = std::span(process_.calls).subspan(step);
    const std::span near = later.first(std::min(later.size(), kMostCallsToStack));
    const auto named = std::ranges::find_if(near, [&](const CallRecord& call) {
      return call.origin != 0 && call.thread == near.front().thread;
    });
    const Place& place = name_cache_.entry(named == near.end() ? near.front() : *named).place;
    totals.idle_before.amounts[place.site.describe()] += pause * (1 - unseen / idle.in_host_code);
  }
}

std::vector<Prediction::Group> Prediction::finish(Outlook& totals) {
  // The replay would take such work for an idle GPU.
  if (builder_.work_without_call() >= smallest_gain(static_cast<double>(period_.length()))) {
    totals.obstacle = Obstacle::kMissingRecords;
    return {};
  }
  const Schedule schedule = std::move(builder_).finish();
  if (schedule.steps.empty()) return {};

  // Without a loop, allocating a few times is set-up, and is taken out of every replay.
  std::vector<bool> set_up(suspects_.size());
  std::vector<std::uint32_t> order;
  for (std::uint32_t index = 0; index < suspects_.size(); ++index) {
    const std::size_t set_ups = suspects_[index].set_ups;
    set_up[index] =
        !period_.repeats && !period_.is_chosen && set_ups > 0 && set_ups < kRepeatedSetUp;
    if (!set_up[index]) order.push_back(index);
  }
  std::ranges::stable_sort(order, std::greater{},
                           [&](auto index) { return suspects_[index].weight; });
  const auto size = static_cast<double>(schedule.steps.size() + schedule.tasks.size());
  const std::size_t candidates =
      std::min(order.size(), std::clamp(static_cast<std::size_t>(std::sqrt(kReplayBudget / size)),
                                        kFewestCandidates, kMostCandidates));
  // The last candidate stands for all the remaining suspects.
  const auto suspects_in = [&](Cures cures) {
    std::vector<std::uint32_t> suspects;
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
      if ((cures & only(std::min(rank, candidates - 1))) != 0) suspects.push_back(order[rank]);
    }
    return suspects;
  };
  Replayer replayer(schedule);
  const auto run = [&](Cures cures) {
    std::vector<bool> cured = set_up;
    for (const std::uint32_t suspect : suspects_in(cures)) cured[suspect] = true;
    return replayer.run(cured);
  };
  const double as_it_is = run(0);
  std::map<Cures, double> gains{{0, 0}};
  const auto gain = [&](Cures cures) {
    const auto [known, is_new] = gains.try_emplace(cures);
    if (is_new) known->second = std::max(0.0, as_it_is - run(cures));
    return known->second;
  };

  totals.untraced_time += as_it_is;
  totals.gain += std::max(0.0, as_it_is - run(~Cures{0}));
  add_idle_time(replayer.idle_time(), totals);
  totals.time += static_cast<double>(period_.length());
  totals.busy += static_cast<double>(period_.length());
  for (const Interval& pause : pauses_) totals.busy -= static_cast<double>(pause.length());

  for (std::size_t rank = 0; rank < candidates; ++rank) {
    if (rank + 1 < candidates || candidates == order.size()) {
      suspects_[order[rank]].gain_alone = gain(only(rank));
    }
  }
  std::vector<Group> groups;
  for (const Cures cures : worth_curing(candidates, smallest_gain(as_it_is), gain)) {
    groups.push_back({suspects_in(cures), gain(cures)});
    for (const auto suspect : groups.back().suspects) suspects_[suspect].joint_gain = gain(cures);
  }
  return groups;
}

}  // namespace stallmap::trace
