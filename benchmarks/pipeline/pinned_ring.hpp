#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "benchmarks/pipeline/ring_shape.hpp"
#include "cuda/buffer.hpp"
#include "cuda/handles.hpp"
#include "support/thread_team.hpp"

namespace stallmap {

/// Moves pageable data to the GPU and back through a small pinned buffer.
///
/// Helper threads copy small pieces into the ring, so the first transfer starts early. One more
/// thread makes every CUDA call, so nobody contends for the driver's locks, and sends whatever is
/// ready in one transfer, so transfers grow large as soon as the link is the bottleneck.
class PinnedRing {
 public:
  struct Job {
    /// Null to skip the upload.
    const std::byte* input;
    std::byte* device;
    /// Null to skip the download.
    std::byte* output;
    std::size_t bytes;
    /// Queues the work on a part of `device` that has been sent.
    std::function<void(std::byte* part, std::size_t bytes, cudaStream_t)> process;
  };

  /// `ring` is pinned, and holds at least one piece.
  PinnedRing(const View& ring, std::size_t piece_bytes, std::size_t helpers, Stores stores);

  /// Returns at once.
  void start(Job job);
  void wait() { team_.wait(); }

 private:
  struct Transfer {
    Stream stream = make_stream();
    Event done = make_event();
    std::size_t end = 0;
  };

  void help();
  void submit();
  void send(Transfer& transfer, std::size_t first, std::size_t end);
  void copy_piece(std::size_t piece, std::byte* to, const std::byte* from) const;
  [[nodiscard]] std::byte* slot(std::size_t piece) const;

  View ring_;
  std::size_t piece_bytes_;
  std::size_t slots_;
  Stores stores_;
  std::vector<Transfer> transfers_;

  Job job_{};
  std::size_t pieces_ = 0;
  std::vector<std::atomic<bool>> filled_;
  std::vector<std::atomic<bool>> drained_;
  // Each counts pieces from the start of the job, on a cache line of its own.
  alignas(64) std::atomic<std::size_t> next_fill_ = 0;
  alignas(64) std::atomic<std::size_t> next_drain_ = 0;
  alignas(64) std::atomic<std::size_t> landed_ = 0;
  alignas(64) std::atomic<std::size_t> freed_ = 0;
  // Last, so that its threads end before what they use.
  alignas(64) ThreadTeam team_;
};

}  // namespace stallmap
