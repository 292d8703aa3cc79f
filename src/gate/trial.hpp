#pragma once

#include "gate/hold.hpp"
#include "gate/operation.hpp"
#include "support/clock.hpp"

// Trials of one operation against a held stream. To ask whether a call waits for `stream`:
//
//   Gate gate;
//   const Operation operation{[&] { check(cudaMemcpyAsync(to, from, bytes, kind, stream)); }};
//   const bool waits = waits_for_stream(gate, operation, warm_up(operation), stream);
//
// Between trials the whole device is synchronized.
namespace stallmap {

/// Prepares, calls, drains and cleans up. Returns microseconds in the call.
double run_once(const Operation& operation);

/// Loads whatever the call needs, and returns how long it then takes with nothing held.
Micros warm_up(const Operation& operation);

/// Prepares, holds `held`, arms, runs `trial`, then opens, drains and cleans up. `trial` must make
/// the call.
void while_held(Gate& gate, const Operation& operation, cudaStream_t held,
                const std::function<void(const Hold&)>& trial);

/// Whether the warmed call waits for `held`.
bool waits_for_stream(Gate& gate, const Operation& operation, Micros ungated, cudaStream_t held);

}  // namespace stallmap
