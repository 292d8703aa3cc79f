#include "gate/kernel.hpp"
#include "kernels/launch.cuh"

namespace stallmap::kernels {

__global__ void gate_kernel(GateFlags* flags, std::uint64_t ticket, std::uint64_t life_ns) {
  const std::uint64_t start = nanoseconds();
  flags->started = ticket;
  __threadfence_system();
  // Far more than a round of the loop takes, and less than another process's turn.
  constexpr std::uint64_t kAbsenceNs = 250'000;
  std::uint64_t seen = start;
  for (bool shut = true; shut;) {
    // Gates of one ticket may be queued behind each other; once one expires, all do.
    shut = flags->opened < ticket && flags->expired < ticket;
    const std::uint64_t now = nanoseconds();
    if (now - seen > kAbsenceNs) flags->displaced = ticket;
    if (shut && now - start > life_ns) flags->expired = ticket;
    seen = now;
  }
}

cudaError_t gate(GateFlags* flags, std::uint64_t ticket, std::uint64_t life_ns,
                 cudaStream_t stream) {
  return launch(gate_kernel, 1, 1, stream, flags, ticket, life_ns);
}

}  // namespace stallmap::kernels
