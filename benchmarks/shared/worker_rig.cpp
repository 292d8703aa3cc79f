#include "benchmarks/shared/worker_rig.hpp"

#include "cuda/check.hpp"
#include "kernels/arguments.hpp"

namespace stallmap {

Rig& process_rig() {
  // Never destroyed: by then the CUDA runtime may be gone.
  static Rig& rig = *new Rig;
  return rig;
}

Gate& process_gate() {
  process_rig();
  static Gate& gate = *new Gate;
  return gate;
}

Measure with_rig(std::function<void(Rig&, const Case&, Measurement&)> measure) {
  return [measure = std::move(measure)](const Case& point, Measurement& results) {
    Rig& rig = process_rig();
    drain();
    measure(rig, point, results);
    drain();
  };
}

void round_trip(cudaStream_t stream) {
  check(kernels::empty(0, stream));
  check(cudaStreamSynchronize(stream));
}

}  // namespace stallmap
