#include "cuda/rig.hpp"

#include "cuda/check.hpp"
#include "kernels/spin.hpp"
#include "support/errors.hpp"
#include "support/size.hpp"
#include "support/stage.hpp"

namespace stallmap {
namespace {

unsigned start_context() {
  if (const cudaError_t error = cudaSetDevice(0); error != cudaSuccess) {
    throw UsageError(std::string("Cannot use the GPU: ") + cudaGetErrorString(error));
  }
  return static_cast<unsigned>(device_attribute(cudaDevAttrMultiProcessorCount) *
                               device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor)) /
         kernels::kSpinThreads;
}

}  // namespace

Rig::Rig() : filling_blocks_(start_context()) {
  // Streams take hardware queues in turn. Made together, the first few do not share one.
  for (std::size_t index = 0; index < 2; ++index) {
    stream(StreamKind::nonblocking, index);
    stream(StreamKind::blocking, index);
  }
  check(cudaStreamSynchronize(cudaStreamPerThread));
}

cudaStream_t Rig::stream(StreamKind kind, std::size_t index) {
  if (kind == StreamKind::legacy) return cudaStreamLegacy;
  if (kind == StreamKind::per_thread) return cudaStreamPerThread;
  Stream& stream = streams_[{kind, index}];
  if (!stream) {
    stream = make_stream(kind == StreamKind::blocking ? cudaStreamDefault : cudaStreamNonBlocking);
  }
  return stream.get();
}

View Rig::buffer(Memory kind, std::size_t slot, std::size_t bytes) {
  const Stage stage("buffers");
  const std::pair key(kind, slot);
  if (buffers_.contains(key) && buffers_.at(key).view().size < bytes) buffers_.erase(key);
  // Whole 2 MiB blocks, so that a buffer's alignment does not depend on which case came first.
  const auto entry = buffers_.try_emplace(key, kind, round_up(bytes, 2 * MiB)).first;
  return entry->second.view().slice(0, bytes);
}

}  // namespace stallmap
