#pragma once

#include "harness/family.hpp"
#include "harness/platform.hpp"

namespace stallmap {

/// The `stallmap` command over these families. Returns its exit status.
int run_app(int argc, char** argv, const Suite& suite, const Platform& platform);

}  // namespace stallmap
