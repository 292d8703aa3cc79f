#pragma once

#include <cuda_runtime_api.h>

#include <vector>

namespace stallmap {

/// Launches as anyone would time them with no harness. Microseconds in each call, with a wait after
/// each.
std::vector<double> time_bare_launches(int count, cudaStream_t stream);

/// Microseconds for `count` launches and one wait.
double time_bare_burst(int count, cudaStream_t stream);

}  // namespace stallmap
