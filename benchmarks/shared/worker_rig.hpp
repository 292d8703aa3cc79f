#pragma once

#include "cuda/rig.hpp"
#include "gate/hold.hpp"
#include "harness/family.hpp"

// What the cases of one worker process share.
namespace stallmap {

/// Made, with the context, when the first case asks for it.
Rig& process_rig();

/// Releases its streams and buffers. The context stays, and the next case gets a new Rig.
void release_process_rig();

/// For the context of `process_rig()`.
Gate& process_gate();

/// For the rules of gate/verdict.hpp.
inline bool gpu_crowded() { return process_gate().crowded(); }

/// Gives `measure` the worker's Rig and an idle device.
Measure with_rig(std::function<void(Rig&, const Case&, Measurement&)> measure);

/// For `Family::order`: the cases with the largest buffers lead, so that the Rig's need not grow.
std::ptrdiff_t largest_first(std::size_t buffer_bytes);

/// Has the GPU switch to this process, and leaves it as idle as `with_rig` does.
void take_gpu();

/// An empty kernel, and the wait for it.
void round_trip(cudaStream_t stream);

}  // namespace stallmap
