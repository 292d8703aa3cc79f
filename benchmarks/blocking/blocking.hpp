#pragma once

#include <array>
#include <utility>

#include "cuda/rig.hpp"
#include "schema/column.hpp"

namespace stallmap {

/// The streams that `blocking` holds in turn, each with the column for its verdict.
std::array<std::pair<const Verdict*, cudaStream_t>, 4> held_streams(Rig& rig, cudaStream_t own);

}  // namespace stallmap
