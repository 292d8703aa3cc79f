#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace stallmap::kernels {

/// In mapped host memory. Each field holds the latest ticket to have reached that state, so nothing
/// is ever reset while a kernel might read it.
struct GateFlags {
  volatile std::uint64_t opened;
  volatile std::uint64_t started;
  volatile std::uint64_t expired;
  /// The gate was off the GPU for a while, as when another process has its turn.
  volatile std::uint64_t displaced;
};

/// One thread that spins until `opened` reaches `ticket`, or for `life_ns`.
cudaError_t gate(GateFlags* flags, std::uint64_t ticket, std::uint64_t life_ns,
                 cudaStream_t stream);

}  // namespace stallmap::kernels
