#include "benchmarks/pipeline/ring_trial.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "support/statistics.hpp"

namespace stallmap {
namespace {

constexpr std::size_t kFinalists = 3;
constexpr std::size_t kRounds = 3;

// The first run of a new ring finds the caches as the last ring left them.
double time_settled(const RingShape& shape, const RingTimer& time_one) {
  return std::min(time_one(shape), time_one(shape));
}

// Each shape that is worth a try, by its time.
std::multimap<double, RingShape> screen(const RingShape& widest, const RingTimer& time_one) {
  std::multimap<double, RingShape> shapes;
  const auto consider = [&](const RingShape& shape) {
    if (shape.threads == 0 || shape.bytes < shape.piece_bytes) return;
    if (std::ranges::any_of(shapes, [&](const auto& one) { return one.second == shape; })) return;
    shapes.emplace(time_settled(shape, time_one), shape);
  };
  const auto& [bytes, piece_bytes, threads, any_stores] = widest;
  for (const Stores stores :
       {Stores::cached, Stores::streaming, Stores::demoted, Stores::prefetched}) {
    consider({bytes, piece_bytes, threads, stores});
  }
  // A smaller ring stays in a cache that others use too. Plain stores need more of it, or the GPU
  // finds the pieces still in the cores' own caches, where it reads slowly.
  for (const Stores stores : {Stores::cached, Stores::prefetched}) {
    consider({bytes / 2, piece_bytes / 2, threads, stores});
  }
  for (const Stores stores : {Stores::demoted, Stores::prefetched}) {
    consider({bytes / 4, piece_bytes / 2, threads, stores});
  }
  // Fewer can be quicker where two threads share a core, or where the job is small.
  const RingShape best = shapes.begin()->second;
  for (const std::size_t quarters : {3, 2}) {
    consider({best.bytes, best.piece_bytes, threads * quarters / 4, best.stores});
  }
  return shapes;
}

}  // namespace

RingShape choose_by_trial(const RingShape& widest, const RingTimer& time_one) {
  struct Finalist {
    RingShape shape;
    Series times;
  };
  std::vector<Finalist> finalists;
  for (const auto& [us, shape] : screen(widest, time_one)) {
    if (finalists.size() < kFinalists) finalists.push_back({shape});
  }
  // A shape can lead because the host was quiet just then, so the leaders take turns.
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (auto& [shape, times] : finalists) times.add(time_settled(shape, time_one));
  }
  return std::ranges::min(finalists, {}, [](const auto& one) { return one.times.median(); }).shape;
}

}  // namespace stallmap
