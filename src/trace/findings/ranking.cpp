#include "trace/findings/ranking.hpp"

#include <algorithm>

namespace stallmap::trace {

std::vector<Cures> worth_curing(std::size_t candidates, double smallest_gain,
                                const std::function<double(Cures)>& gain) {
  // A wait that another hides gains nothing alone. So start with everything cured, and put back
  // each wait that then costs next to nothing.
  Cures needed = 0;
  for (std::size_t index = 0; index < candidates; ++index) needed |= only(index);
  const auto loss = [&](Cures left_out) { return gain(needed) - gain(needed & ~left_out); };
  for (std::size_t index = candidates; index-- > 0;) {
    if (loss(only(index)) < smallest_gain) needed &= ~only(index);
  }

  std::vector<Cures> members;
  std::vector<Cures> groups;
  for (std::size_t index = 0; index < candidates; ++index) {
    ((needed & only(index)) != 0 ? members : groups).push_back(only(index));
  }
  std::ranges::stable_sort(members, std::greater{}, loss);
  // Two waits hide each other if putting back either loses much the same time.
  std::vector<std::pair<Cures, Cures>> joint;  // the first member, and all
  for (const Cures member : members) {
    const auto group = std::ranges::find_if(joint, [&](const auto& known) {
      return 2 * (loss(member) + loss(known.first) - loss(member | known.first)) >= loss(member);
    });
    if (group == joint.end()) {
      joint.emplace_back(member, member);
    } else {
      group->second |= member;
    }
  }
  for (const auto& group : joint) groups.push_back(group.second);
  std::erase_if(groups, [&](Cures group) { return gain(group) < smallest_gain; });
  return groups;
}

}  // namespace stallmap::trace
