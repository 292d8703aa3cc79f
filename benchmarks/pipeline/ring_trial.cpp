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
  const auto consider = [&](Stores stores, std::size_t threads) {
    const RingShape shape{widest.bytes, widest.piece_bytes, threads, stores};
    if (threads == 0 || shape == best) return;
    if (const double us = quickest(shape); us < best_us) {
      best = shape;
      best_us = us;
    }
  };
  for (const Stores stores : {Stores::streaming, Stores::demoted}) consider(stores, widest.threads);
  // Fewer can be quicker where two threads share a core, or where the job is small.
  for (const std::size_t quarters : {3, 2}) consider(best.stores, widest.threads * quarters / 4);
  return best;
}

}  // namespace stallmap
