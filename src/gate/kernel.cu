#include "gate/kernel.hpp"
#include "kernels/launch.cuh"

namespace stallmap::kernels {

__global__ void gate_kernel(GateFlags* flags, std::uint64_t ticket, std::uint64_t life_ns) {
  const std::uint64_t start = nanoseconds();
  flags->started = ticket;
  __threadfence_system();
  // Gates of one ticket may be queued behind each other; once one expires, all do.
  while (flags->opened < ticket && flags->expired < ticket) {
    if (nanoseconds() - start > life_ns) flags->expired = ticket;
  }
}

cudaError_t gate(GateFlags* flags, std::uint64_t ticket, std::uint64_t life_ns,
                 cudaStream_t stream) {
  return launch(gate_kernel, 1, 1, stream, flags, ticket, life_ns);
}

}  // namespace stallmap::kernels
