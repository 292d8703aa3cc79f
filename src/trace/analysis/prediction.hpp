#pragma once

#include <map>

#include "trace/analysis/name_cache.hpp"
#include "trace/analysis/schedule_builder.hpp"

namespace stallmap::trace {

/// What curing one process's waits would gain. A suspect is what one cure removes: all the waits of
/// one kind that a line makes in the period.
class Prediction {
 public:
  struct Suspect {
    std::string key;  // equal in any process
    double weight = 0;
    std::size_t set_ups = 0;
    std::optional<double> gain_alone;
    std::optional<double> gain_batched;
    std::size_t own_waits = 0;
    bool is_latent = false;
    double joint_gain = 0;  // of its group, if it is in one that is worth curing
  };
  struct Group {
    std::vector<std::uint32_t> suspects;
    double gain = 0;
  };
  /// What add() found out about a wait.
  struct Charge {
    std::uint32_t suspect = kNone;
    Nanoseconds gpu_idle = 0;
    Nanoseconds unseen = 0;
  };

  Prediction(const Process& process, const WorkIndex& work, const Period& period,
             NameCache& name_cache);

  /// Give it the calls in order. `wait` and `entry` are null unless the call stalled or waited.
  Charge add(const CallRecord& call, const Stall* wait, const NameCache::Entry* entry,
             Nanoseconds tracer_time);

  /// Replays the process, adds its times to `totals`, and returns what is worth curing.
  std::vector<Group> finish(Outlook& totals);

  [[nodiscard]] const std::vector<Suspect>& suspects() const { return suspects_; }

 private:
  std::uint32_t suspect_for(const Stall& wait, const NameCache::Entry& entry);
  std::uint32_t suspect_named(const std::string& key);
  void join_read(const CallRecord& call, const NameCache::Entry& entry);
  void weigh_latent_waits(Replayer& replayer, std::vector<bool> cured, double smallest,
                          Outlook& totals);
  Nanoseconds idle_around(Interval call);
  const Place& place_near(std::uint32_t step);
  void add_idle_time(const IdleTime& idle, Outlook& totals);

  const Process& process_;
  const WorkIndex& work_;
  const Period& period_;
  NameCache& name_cache_;
  ScheduleBuilder builder_;
  bool is_past_period_ = false;
  std::vector<Interval> pauses_;  // in which no work ran, by time
  std::size_t next_pause_ = 0;
  Nanoseconds charged_until_ = 0;
  Nanoseconds unseen_ = 0;
  std::vector<Suspect> suspects_;
  std::map<std::string, std::uint32_t> by_key_;
  std::unordered_map<const NameCache::Entry*, std::map<char, std::uint32_t>> by_entry_;
  std::unordered_map<const CallRecord*, std::uint32_t> of_long_calls_;
};

}  // namespace stallmap::trace
