#pragma once

#include "support/json.hpp"

namespace stallmap {

/// What the CUDA runtime says of a GPU, as Platform::probe describes. Makes no context.
Json device_facts(int device);

}  // namespace stallmap
