#include "benchmarks/pipeline/ring_trial.hpp"

#include <algorithm>

namespace stallmap {

RingShape choose_by_trial(const RingShape& widest, const RingTimer& time_one) {
  // A busy host only ever adds time, and so does the first run of a new ring.
  const auto quickest = [&](const RingShape& shape) {
    return std::min({time_one(shape), time_one(shape), time_one(shape)});
  };
  RingShape best = widest;
  best.stores = Stores::cached;
  double best_us = quickest(best);
  const auto consider = [&](const RingShape& shape) {
    if (shape.threads == 0 || shape.bytes < shape.piece_bytes || shape == best) return;
    if (const double us = quickest(shape); us < best_us) {
      best = shape;
      best_us = us;
    }
  };
  const auto& [bytes, piece_bytes, threads, any_stores] = widest;
  for (const Stores stores : {Stores::streaming, Stores::demoted, Stores::prefetched}) {
    consider({bytes, piece_bytes, threads, stores});
  }
  // A smaller ring stays in a cache that others use too. Plain stores need more of it, or the GPU
  // finds the pieces still in the cores' own caches, where it reads slowly.
  consider({bytes / 2, piece_bytes / 2, threads, Stores::cached});
  for (const Stores stores : {Stores::demoted, Stores::prefetched}) {
    consider({bytes / 4, piece_bytes / 2, threads, stores});
  }
  // Fewer can be quicker where two threads share a core, or where the job is small.
  for (const std::size_t quarters : {3, 2}) {
    consider({best.bytes, best.piece_bytes, threads * quarters / 4, best.stores});
  }
  return best;
}

}  // namespace stallmap
