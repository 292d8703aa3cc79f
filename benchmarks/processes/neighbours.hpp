#pragma once

#include "calls/call.hpp"
#include "harness/process.hpp"

// Other users of the GPU, for the `processes` family.
namespace stallmap {

enum class Load { kernels, copies };

constexpr std::size_t kCopyStreams = 7;
/// A neighbour's context and buffers, on the GPU.
constexpr std::size_t kNeighbourBytes = 700 * MiB;

/// A step that, repeated, keeps a one-block kernel running in `stream` without a gap.
std::function<void()> kernel_load(cudaStream_t stream);

/// The same device-to-device 2D copy of 16 MiB, in each of `streams` non-blocking streams.
std::vector<Operation> strided_copies(Rig& rig, std::size_t streams);

/// Keeps other processes busy on the GPU. They are started once for each worker and sleep between
/// cases.
class BusyProcesses {
 public:
  /// Returns once all are at work.
  BusyProcesses(std::size_t count, Load load);

  /// Returns once all are idle. Throws if one has died.
  void stop() const;

 private:
  std::size_t count_;
};

/// The life of one such process.
void serve_as_neighbour(Channel& parent);

}  // namespace stallmap
