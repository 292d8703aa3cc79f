#pragma once

#include <string>

#include "harness/family.hpp"
#include "harness/platform.hpp"

namespace stallmap {

/// The whole life of a child process: a worker, a probe, or a family's companion.
[[noreturn]] void serve_as_child(const std::string& role, pid_t parent, const Suite& suite,
                                 const Platform& platform);

}  // namespace stallmap
