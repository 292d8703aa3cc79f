#pragma once

#include <memory>
#include <optional>

#include "benchmarks/pipeline/pinned_ring.hpp"
#include "cuda/checked_copy.hpp"

// Ways to do one job, for the `pipeline` family: get host data to the GPU, invert it, get it back.
namespace stallmap {

enum class Cure { plain, copy_thread, register_in_place, ring, managed, pinned };

/// Which parts of the job to do.
struct Stages {
  bool upload;
  bool compute;
  bool download;
};

class Pipeline {
 public:
  /// `bytes` is a multiple of 8. Without `returns` there is no output buffer, and only the upload
  /// can be run.
  Pipeline(Rig& rig, Cure cure, std::size_t bytes, bool returns);

  /// Cure::ring needs this before it runs. A ring of the same shape is kept.
  void use_ring(const RingShape& shape);

  /// Microseconds until the stages are done, and until the calling thread was free.
  std::array<double, 2> run(Stages stages);

  /// Undoes what earlier runs wrote. `verify` needs it to have been called.
  void reset_output() const;

  /// After a run of all stages, or of the upload if that is all there is.
  void verify() const;

 private:
  void start(Stages stages);
  void finish(Stages stages);
  void compute(std::size_t offset, std::size_t bytes, cudaStream_t stream) const;
  void start_streamed(Stages stages);
  void start_with_copy_thread(Stages stages);

  Rig& rig_;
  Cure cure_;
  std::size_t bytes_;
  CheckedCopy upload_;
  std::optional<View> output_;
  RingShape ring_shape_{};
  std::unique_ptr<PinnedRing> ring_;
  std::vector<Event> uploaded_;
  std::vector<Event> computed_;
  std::atomic<std::size_t> uploads_ = 0;
  std::atomic<std::size_t> launches_ = 0;
  ThreadTeam copy_thread_;
};

}  // namespace stallmap
