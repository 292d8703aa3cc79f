#pragma once

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "trace/analysis/findings.hpp"
#include "trace/analysis/name_cache.hpp"
#include "trace/analysis/prediction.hpp"
#include "trace/analysis/work_index.hpp"
#include "trace/saved/manifest.hpp"

namespace stallmap::trace {

/// Gathers findings over a trace's processes, which need be in memory only one at a time.
class Analysis {
 public:
  /// Lists who launches the kernels that `wanted_kernel` names, if it is not empty.
  Analysis(const Manifest& manifest, std::string wanted_kernel, Window window = {});

  /// The processes that are added from now on ran under this invocation.
  void switch_to(const Manifest& manifest);

  /// Returns the process's longest stalls, at most `most_kept`, which point into it.
  std::vector<Stall> add(const Process& process, std::size_t most_kept = 0);

  /// Some of the trace's records are known to be lost, so it gets no gains.
  void mark_records_missing() { findings_.outlook.obstacle = Obstacle::kMissingRecords; }

  /// Of the process added last.
  [[nodiscard]] const Period& period() const { return period_; }

  Findings finish() &&;

 private:
  struct Context {
    const Process& process;
    const WorkIndex& work;
    NameCache& name_cache;
  };
  struct JointGain {
    std::set<std::string> keys;  // of suspects
    double gain = 0;
  };

  std::vector<Stall> add_stalls(const Context& context, std::size_t most_kept);
  StallSite& add_stall(const Context& context, const Stall& stall, const NameCache::Entry& entry,
                       ContentId origin);
  [[nodiscard]] Obstacle obstacle_to_gains(const Context& context) const;
  void add_gains(Prediction& prediction);
  void rank_gains();
  void link_gains();
  void add_transfers(const Context& context);
  void add_launches(const Context& context);
  void add_call_counts(const Context& context);
  void add_managed(const Context& context);
  void add_notes(const Context& context);
  void add_gaps(const Context& context);
  void add_note(const std::string& note);

  const Manifest* manifest_ = nullptr;
  std::set<std::string> noted_;
  Findings findings_;
  Window window_;
  Period period_;
  std::map<std::string, std::uint64_t> calls_;  // by the key of their place
  std::map<std::string, double> gains_alone_;   // by suspect
  std::map<std::string, double> gains_batched_;
  std::set<std::string> latent_;
  std::vector<JointGain> joint_gains_;
  std::map<std::tuple<std::string, Cause, Evidence, Memory, Memory>, StallSite, std::less<>>
      stalls_;
  std::map<std::tuple<std::string, WorkKind, Memory, Memory>, TransferSite, std::less<>> transfers_;
  std::map<std::tuple<std::string, std::string>, LaunchSite, std::less<>> launches_;
  std::map<std::tuple<ManagedKind, std::string>, ManagedTraffic, std::less<>> managed_;
};

/// Finds or adds without copying the key's strings each time.
template <class Map, class... Parts>
typename Map::mapped_type& slot(Map& map, const Parts&... key) {
  const auto found = map.find(std::tie(key...));
  return found != map.end() ? found->second : map[{key...}];
}

}  // namespace stallmap::trace
