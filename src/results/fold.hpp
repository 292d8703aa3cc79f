#pragma once

#include <string>
#include <vector>

#include "support/text.hpp"

namespace stallmap {

/// Every combination of these values, one list for each axis, has this outcome.
struct Box {
  std::vector<Strings> values;
  Strings outcome;
};

/// Merges boxes that differ along one axis alone, trying `axes` in order until nothing changes.
/// The result covers exactly the combinations that went in, in order of first appearance.
std::vector<Box> fold(std::vector<Box> boxes, const std::vector<std::size_t>& axes);

}  // namespace stallmap
