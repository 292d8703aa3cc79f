#pragma once

#include "harness/family.hpp"

namespace stallmap {

/// Every family that CMakeLists.txt lists.
Families suite();

}  // namespace stallmap
