#include "results/fold.hpp"

#include <map>

namespace stallmap {
namespace {

std::vector<Box> fold_along(const std::vector<Box>& boxes, std::size_t axis) {
  std::vector<Box> merged;
  std::map<std::vector<Strings>, std::size_t> positions;
  for (const auto& box : boxes) {
    auto key = box.values;
    for (auto& values : key) std::sort(values.begin(), values.end());
    // An axis that does not apply is no value to list beside the others.
    const bool applies = box.values[axis] != Strings{""};
    key[axis] = {applies ? "applies" : ""};
    key.push_back(box.outcome);
    const auto [position, fresh] = positions.try_emplace(key, merged.size());
    if (fresh) merged.push_back(box);
    for (const auto& value : box.values[axis]) {
      add_unique(merged[position->second].values[axis], value);
    }
  }
  return merged;
}

}  // namespace

std::vector<Box> fold(std::vector<Box> boxes, const std::vector<std::size_t>& axes) {
  for (std::size_t before = 0; before != boxes.size();) {
    before = boxes.size();
    for (const auto axis : axes) boxes = fold_along(boxes, axis);
  }
  return boxes;
}

}  // namespace stallmap
