#include "trace/model/work_index.hpp"

namespace stallmap::trace {

WorkIndex::WorkIndex(const Process& process)
    : by_end_(std::ranges::upper_bound(process.work, 0, {}, &WorkRecord::end), process.work.end()) {
  by_correlation_.reserve(by_end_.size());
  for (const WorkRecord& work : by_end_) by_correlation_.push_back(&work);
  const auto key = [](const WorkRecord* work) { return std::pair{work->correlation, work->start}; };
  if (!std::ranges::is_sorted(by_correlation_, {}, key)) {
    std::ranges::stable_sort(by_correlation_, {}, key);
  }
}

std::span<const WorkRecord* const> WorkIndex::queued_by(const CallRecord& call) const {
  constexpr std::size_t kNearby = 4;
  std::span<const WorkRecord* const> candidates = by_correlation_;
  if (last_found_ > 0 && last_found_ + kNearby < candidates.size() &&
      candidates[last_found_ - 1]->correlation < call.correlation &&
      candidates[last_found_ + kNearby]->correlation > call.correlation) {
    candidates = candidates.subspan(last_found_, kNearby);
  }
  const std::span<const WorkRecord* const> found =
      std::ranges::equal_range(candidates, call.correlation, {}, &WorkRecord::correlation);
  last_found_ = static_cast<std::size_t>(found.data() - by_correlation_.data());
  return found;
}

std::span<const WorkRecord> WorkIndex::ended_in(Interval time) const {
  const auto first = std::ranges::upper_bound(by_end_, time.start, {}, &WorkRecord::end);
  return {first, std::ranges::upper_bound(first, by_end_.end(), time.end, {}, &WorkRecord::end)};
}

Nanoseconds total_length(const std::vector<Interval>& times) {
  Nanoseconds total = 0;
  for (const Interval& time : times) total += time.length();
  return total;
}

Nanoseconds common_length(const std::vector<Interval>& one, const std::vector<Interval>& other) {
  Nanoseconds common = 0;
  for (auto left = one.begin(), right = other.begin(); left != one.end() && right != other.end();) {
    common += left->overlap(right->start, right->end);
    ++(left->end < right->end ? left : right);
  }
  return common;
}

}  // namespace stallmap::trace
