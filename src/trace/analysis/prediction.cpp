#include "trace/analysis/prediction.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "trace/analysis/ranking.hpp"
#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

/// Ranking N candidates takes up to N * N / 2 replays, so a long trace gets fewer of them.
constexpr double kReplayBudget = 1e9;
constexpr std::size_t kFewestCandidates = 8;
/// A quick launch has no stack, so a pause is named after a call at most this much later.
constexpr std::size_t kMostCallsToStack = 1000;

/// Latent waits are those that cost time once host code takes this share of its time.
constexpr double kFasterHost = 0.5;
/// A line that waits this often in a row, with no pause, is in an inner loop.
constexpr std::size_t kShortestInnerLoop = 8;
/// Bounds the search for a thread's previous call among those of others.
constexpr std::ptrdiff_t kMostCallsBetween = 64;
constexpr const char* kPoolSuspect = "p";  // one setting cures all of a pool's lines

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
  if (cause == Cause::kSleepForInput) return 'i';
  if (cause == Cause::kFirstGraphLaunch) return 'g';
  return cause == Cause::kUnexplained ? 'u' : 'w';
}

/// The steps from the first to the last wait of each inner loop of the suspect's. A line that waits
/// from start to end is in the program's main loop, which cannot be batched.
std::vector<std::span<Step>> inner_loops(std::vector<Step>& steps, std::uint32_t suspect) {
  std::vector<std::span<Step>> loops;
  Step* first = nullptr;
  Step* last = nullptr;
  std::size_t waits = 0;
  const auto close = [&] {
    if (waits >= kShortestInnerLoop) loops.emplace_back(first + 1, last + 1);
    waits = 0;
  };
  for (Step& step : steps) {
    if (waits > 0 && (step.thread != first->thread || step.gap >= kLongestLaunchGap ||
                      (step.suspect != kNone && step.suspect != suspect))) {
      close();
    }
    if (step.suspect != suspect) continue;
    if (waits == 0) first = &step;
    if (waits == 0 || !step.vanishes) ++waits;
    last = &step;
  }
  close();
  // Chance breaks a main loop too, but not into pieces of one length.
  std::map<std::size_t, std::size_t> lengths;
  std::size_t alike = 0;
  for (const auto& loop : loops) alike = std::max(alike, ++lengths[loop.size()]);
  if (alike < 2 || 2 * alike < loops.size()) loops.clear();
  return loops;
}

/// When the period ends if those loops cost the host nothing. Their GPU work stays.
std::optional<double> run_batched(Schedule& schedule, Replayer& replayer,
                                  const std::vector<bool>& cured, std::uint32_t suspect) {
  const auto loops = inner_loops(schedule.steps, suspect);
  if (loops.empty()) return std::nullopt;
  std::vector<std::pair<float, float>> times;
  for (const auto& loop : loops) {
    for (Step& step : loop)
      times.emplace_back(std::exchange(step.gap, 0), std::exchange(step.own, 0));
  }
  const double end = replayer.run(cured);
  auto time = times.begin();
  for (const auto& loop : loops) {
    for (Step& step : loop) std::tie(step.gap, step.own) = *time++;
  }
  return end;
}

}  // namespace

Prediction::Prediction(const Process& process, const WorkIndex& work, const Period& period,
                       NameCache& name_cache)
    : process_(process),
      work_(work),
      period_(period),
      name_cache_(name_cache),
      builder_(process, work, period),
      pauses_(pauses_in(process, period)) {}

std::uint32_t Prediction::suspect_named(const std::string& key) {
  const auto [found, is_new] = by_key_.try_emplace(key, suspects_.size());
  if (is_new) suspects_.push_back({key});
  return found->second;
}

std::uint32_t Prediction::suspect_for(const Stall& wait, const NameCache::Entry& entry) {
  if (wait.cause == Cause::kPoolTrimming) return suspect_named(kPoolSuspect);
  // A thread that another holds is freed by curing the other's call.
  if (const auto holder = of_long_calls_.find(wait.holder); holder != of_long_calls_.end()) {
    return holder->second;
  }
  const char kind = kind_of_cure(wait.cause);
  const auto [known, is_new] = by_entry_[&entry].try_emplace(kind);
  if (is_new) {
    const Frame& site = entry.place.site;
    known->second = suspect_named(kind + (site.is_known() ? site.describe() : entry.key));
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

/// A value that stays on the GPU is not fetched either, so the copy goes with the wait.
void Prediction::join_read(const CallRecord& call, const NameCache::Entry& entry) {
  const CallKind kind = process_.function(call).kind;
  if (is_copy(kind) && reads_value(work_, call)) return builder_.join_read(call);
  if (kind != CallKind::kStreamSynchronize) return;
  const std::ptrdiff_t reach = std::min(&call - process_.calls.data(), kMostCallsBetween);
  for (const CallRecord* earlier = &call; earlier != &call - reach;) {
    if ((--earlier)->thread != call.thread) continue;
    if (!is_copy(process_.function(*earlier).kind) || !reads_value(work_, *earlier)) return;
    const Frame& site = name_cache_.entry(*earlier).place.site;
    if (site.line == entry.place.site.line && site.function == entry.place.site.function) {
      builder_.join_read(*earlier);
    }
    return;
  }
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
    if (is_own_wait(wait->cause)) ++suspect.own_waits;
    if (wait->lost >= kShortestHold && !is_synchronize(kind))
      of_long_calls_[&call] = charge.suspect;
  }
  const bool is_charged = charge.suspect != kNone;
  // How long a host function runs is not recorded, so nothing is promised for it.
  const bool is_unknown = is_charged && wait->cause == Cause::kHostFunction;
  const Nanoseconds unseen =
      builder_.add(call, wait, tracer_time, is_unknown ? kNone : charge.suspect);
  if (phase == Phase::kSteady) unseen_ += charge.unseen = unseen;
  if (is_unknown) charge.unseen = wait->lost;
  if (!is_charged) return charge;
  if (wait->trimming > 0) builder_.add_trimming(wait->trimming, suspect_named(kPoolSuspect));
  if (is_own_wait(wait->cause)) join_read(call, *entry);
  return charge;
}

/// A wait gains nothing while the host is too slow to run ahead of the GPU. But other cures make
/// the host faster in ways that the replay cannot see, and so does leaving the tracer out.
void Prediction::weigh_latent_waits(Replayer& replayer, std::vector<bool> cured, double smallest,
                                    Outlook& totals) {
  std::vector<std::uint32_t> latent;
  for (std::uint32_t index = 0; index < suspects_.size(); ++index) {
    const Suspect& suspect = suspects_[index];
    if (suspect.joint_gain > 0) cured[index] = true;
    if (!cured[index] && suspect.own_waits >= kRepeatedSetUp) latent.push_back(index);
  }
  if (latent.empty()) return;
  const double with_them = replayer.run(cured, kFasterHost);
  for (const std::uint32_t index : latent) cured[index] = true;
  const double gain = with_them - replayer.run(cured, kFasterHost);
  if (gain < smallest) return;
  totals.latent_gain += gain;
  for (const std::uint32_t index : latent) suspects_[index].is_latent = true;
}

const Place& Prediction::place_near(std::uint32_t step) {
  const std::span later = std::span(process_.calls).subspan(step);
  const std::span near = later.first(std::min(later.size(), kMostCallsToStack));
  const auto named = std::ranges::find_if(near, [&](const CallRecord& call) {
    return call.origin != 0 && call.thread == near.front().thread;
  });
  const Place& place = name_cache_.entry(named == near.end() ? near.front() : *named).place;
  if (place.site.line != 0) return place;
  // A library's helper has no line of the user's, but the thread that it serves follows soon.
  for (const CallRecord& call : near.first(std::min<std::size_t>(near.size(), kMostCallsBetween))) {
    if (call.origin == 0 || call.thread == near.front().thread) continue;
    if (const Place& other = name_cache_.entry(call).place; other.site.line != 0) return other;
  }
  return place;
}

void Prediction::add_idle_time(const IdleTime& idle, Outlook& totals) {
  // A synchronization behind something unrecorded looks like host code to the GPU.
  const double unseen = std::min(static_cast<double>(unseen_), idle.in_host_code);
  totals.idle_between_launches += idle.between_launches;
  totals.idle_unexplained += idle.held + unseen;
  totals.idle_in_host_code += idle.in_host_code - unseen;
  for (const auto& [step, pause] : idle.ended_by) {
    const Place& place = place_near(step);
    totals.idle_before.amounts[place.site.describe()] += pause * (1 - unseen / idle.in_host_code);
  }
}

std::vector<Prediction::Group> Prediction::finish(Outlook& totals) {
  // The replay would take such work for an idle GPU.
  if (builder_.work_without_call() >= smallest_gain(static_cast<double>(period_.length()))) {
    totals.obstacle = Obstacle::kMissingRecords;
    return {};
  }
  Schedule schedule = std::move(builder_).finish();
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
  const auto marks_of = [&](Cures cures) {
    std::vector<bool> cured = set_up;
    for (const std::uint32_t suspect : suspects_in(cures)) cured[suspect] = true;
    return cured;
  };
  const auto run = [&](Cures cures) { return replayer.run(marks_of(cures)); };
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
  Cures inputs = 0;
  for (std::size_t rank = 0; rank < candidates; ++rank) {
    Suspect& suspect = suspects_[order[rank]];
    if (suspect.key.front() == kind_of_cure(Cause::kSleepForInput)) inputs |= only(rank);
    if (suspect.joint_gain <= 0 || !suspect.gain_alone) continue;
    const auto batched = run_batched(schedule, replayer, marks_of(only(rank)), order[rank]);
    if (batched && as_it_is - *batched - *suspect.gain_alone >= smallest_gain(as_it_is) / 2) {
      suspect.gain_batched = as_it_is - *batched;
    }
  }
  totals.input_gain += gain(inputs);
  weigh_latent_waits(replayer, set_up, smallest_gain(as_it_is), totals);
  return groups;
}

}  // namespace stallmap::trace
