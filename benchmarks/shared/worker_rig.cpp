#include "benchmarks/shared/worker_rig.hpp"

#include <optional>

#include "cuda/check.hpp"
#include "kernels/arguments.hpp"
#include "support/size.hpp"
#include "support/stage.hpp"

namespace stallmap {
namespace {

std::optional<Rig>& rig_if_made() {
  // Never destroyed: by then the CUDA runtime may be gone.
  static auto& rig = *new std::optional<Rig>;
  return rig;
}

}  // namespace

Rig& process_rig() {
  std::optional<Rig>& rig = rig_if_made();
  if (rig) return *rig;
  const Stage stage("context");
  return rig.emplace();
}

void release_process_rig() {
  const Stage stage("buffers");
  rig_if_made().reset();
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

std::ptrdiff_t largest_first(std::size_t buffer_bytes) {
  return -static_cast<std::ptrdiff_t>(buffer_bytes / (64 * MiB));
}

void take_gpu() {
  round_trip(process_rig().stream(StreamKind::nonblocking));
  // Until the whole device has been synchronized, a query takes a slower path through the driver.
  drain();
}

void round_trip(cudaStream_t stream) {
  check(kernels::empty(0, stream));
  check(cudaStreamSynchronize(stream));
}

}  // namespace stallmap
