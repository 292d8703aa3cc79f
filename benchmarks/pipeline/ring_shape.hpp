#pragma once

#include <cstddef>

namespace stallmap {

/// How pieces are written. `streaming` goes past the caches. `demoted` pushes each line from the
/// core's cache to the shared one, where the GPU reads it sooner. `prefetched` also asks for lines
/// ahead, for a host whose memory answers slowly. Off x86-64 nothing is streamed or demoted.
enum class Stores { cached, streaming, demoted, prefetched };

struct RingShape {
  std::size_t bytes;
  std::size_t piece_bytes;
  std::size_t threads;
  Stores stores;

  bool operator==(const RingShape&) const = default;
};

}  // namespace stallmap
