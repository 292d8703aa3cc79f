#pragma once

#include "calls/call.hpp"
#include "core/clock.hpp"

// The experiments on one operation that several families build on.
namespace stallmap {

/// Prepares, calls, drains and cleans up. Returns microseconds in the call.
double run_once(const Operation& operation);

/// Loads whatever the call needs, and returns how long it then takes with nothing held.
Micros warm_up(const Operation& operation);

/// Prepares, holds `held`, arms, runs `trial`, then opens, drains and cleans up. `trial` must make
/// the call.
void while_held(Rig& rig, const Operation& operation, cudaStream_t held,
                const std::function<void(const Hold&)>& trial);

/// Whether the warmed call waits for `held`.
bool waits_for_stream(Rig& rig, const Operation& operation, Micros ungated, cudaStream_t held);

/// An empty kernel, and the wait for it.
void round_trip(cudaStream_t stream);

}  // namespace stallmap
