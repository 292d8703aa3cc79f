#pragma once

#include <string>

#include "calls/call.hpp"
#include "gate/waits_for.hpp"

namespace stallmap {

/// Why a reader of NVIDIA's documentation would not expect this of `call`: "against the docs",
/// "despite the name" or "hidden sync". Empty if they would.
std::string surprise(const std::string& call, WaitScope scope, Documented documented);

}  // namespace stallmap
