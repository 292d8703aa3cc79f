// Joins the processes' predictions, and ties them to the rows of stalls.

#include <algorithm>

#include "trace/analysis/analysis.hpp"
#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

Bound bound_of(const Outlook& outlook) {
  const auto [time, bound] = std::max({std::pair{outlook.gain, Bound::kStalls},
                                       {outlook.idle_between_launches, Bound::kLaunches},
                                       {outlook.idle_in_host_code, Bound::kHostCode},
                                       {outlook.idle_unexplained, Bound::kUnknown}});
  if (time < kBindingShare * outlook.untraced_time) return Bound::kGpu;
  return bound == Bound::kStalls && 2 * outlook.input_gain > time ? Bound::kInput : bound;
}

}  // namespace

void Analysis::add_gains(Prediction& prediction) {
  const auto groups = prediction.finish(findings_.outlook);
  for (const Prediction::Suspect& suspect : prediction.suspects()) {
    if (suspect.gain_alone) gains_alone_[suspect.key] += *suspect.gain_alone;
    if (suspect.gain_batched) gains_batched_[suspect.key] += *suspect.gain_batched;
    if (suspect.is_latent) latent_.insert(suspect.key);
  }
  for (const Prediction::Group& group : groups) {
    JointGain joint{{}, group.gain};
    for (const auto suspect : group.suspects) joint.keys.insert(prediction.suspects()[suspect].key);
    // A line is in one finding, even if processes group it differently.
    std::erase_if(joint_gains_, [&](const JointGain& known) {
      if (std::ranges::none_of(known.keys, [&](auto& key) { return joint.keys.contains(key); })) {
        return false;
      }
      joint.keys.insert(known.keys.begin(), known.keys.end());
      joint.gain += known.gain;
      return true;
    });
    joint_gains_.push_back(std::move(joint));
  }
}

void Analysis::rank_gains() {
  Outlook& outlook = findings_.outlook;
  if (outlook.obstacle == Obstacle::kNone && outlook.time <= 0)
    outlook.obstacle = Obstacle::kNoWork;
  if (outlook.obstacle != Obstacle::kNone) return;
  outlook.bound = bound_of(outlook);
  std::set<std::string> with_rows;
  for (const auto& entry : stalls_) with_rows.insert(entry.second.suspect);
  std::erase_if(joint_gains_, [&](const JointGain& joint) {
    return joint.gain < smallest_gain(outlook.untraced_time) ||
           std::ranges::none_of(joint.keys, [&](auto& key) { return with_rows.contains(key); });
  });
  std::ranges::stable_sort(joint_gains_, std::greater{}, &JointGain::gain);
  std::map<std::string, std::size_t> ranks;
  for (const JointGain& joint : joint_gains_) {
    findings_.gains.push_back({joint.gain});
    for (const std::string& key : joint.keys) ranks[key] = findings_.gains.size();
  }
  for (auto& entry : stalls_) {
    StallSite& site = entry.second;
    if (const auto alone = gains_alone_.find(site.suspect); alone != gains_alone_.end()) {
      site.gain = site.gain_alone = alone->second;
    }
    if (const auto rank = ranks.find(site.suspect); rank != ranks.end()) {
      site.finding = rank->second;
      site.gain = findings_.gains[site.finding - 1].gain;
    }
    if (const auto batched = gains_batched_.find(site.suspect); batched != gains_batched_.end()) {
      site.gain_batched = batched->second;
    }
    site.is_latent = site.finding == 0 && latent_.contains(site.suspect);
  }
}

void Analysis::link_gains() {
  std::map<std::string, std::vector<std::size_t>> lines;
  for (std::size_t row = 0; row < findings_.stalls.size(); ++row) {
    const StallSite& site = findings_.stalls[row];
    if (site.finding != 0) lines[site.suspect].push_back(row);
  }
  const auto& stalls = findings_.stalls;
  for (auto& [key, rows] : lines) {
    // The call to cure comes before those that it holds.
    std::ranges::stable_sort(rows, std::greater{}, [&](std::size_t row) {
      return std::pair{stalls[row].cause != Cause::kOtherThread,
                       stalls[row].lost_in(Phase::kSteady) + stalls[row].short_time};
    });
    findings_.gains[stalls[rows.front()].finding - 1].lines.push_back(rows);
  }
  for (Gain& gain : findings_.gains) {
    std::ranges::stable_sort(gain.lines, std::greater{}, [&](const auto& rows) {
      return std::pair{stalls[rows.front()].gain_alone.value_or(0), stalls[rows.front()].lost};
    });
  }
}

}  // namespace stallmap::trace
