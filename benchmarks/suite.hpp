#pragma once

#include "harness/family.hpp"

namespace stallmap {

/// Every family that CMakeLists.txt lists.
Suite suite();

}  // namespace stallmap
