#include "benchmarks/pipeline/ring_trial.hpp"

#include <gtest/gtest.h>

#include <random>

namespace stallmap {
namespace {

constexpr RingShape kWidest{1 << 25, 1 << 18, 14, Stores::cached};

TEST(RingTrial, FindsTheQuickestShapeThoughEveryOtherRunIsHeldUp) {
  std::mt19937 random(1);
  for (const Stores stores :
       {Stores::cached, Stores::streaming, Stores::demoted, Stores::prefetched}) {
    for (const std::size_t threads : {14, 10, 7}) {
      const std::size_t calm = random() % 2;
      std::size_t runs = 0;
      const RingShape chosen = choose_by_trial(kWidest, [&](const RingShape& shape) {
        const double held_up = runs++ % 2 == calm ? 0 : static_cast<double>(random() % 1000);
        return 100 + (shape.stores != stores ? 9 : 0) + (shape.threads != threads ? 5 : 0) +
               (shape.bytes != kWidest.bytes ? 2 : 0) + held_up;
      });
      EXPECT_EQ(chosen, (RingShape{kWidest.bytes, kWidest.piece_bytes, threads, stores}));
      EXPECT_EQ(runs, 38);
    }
  }
}

TEST(RingTrial, NoQuietSpellOfTheHostMakesASlowerShapeWin) {
  for (std::size_t spell = 0; spell < 38; ++spell) {
    std::size_t runs = 0;
    const RingShape chosen = choose_by_trial(kWidest, [&](const RingShape& shape) {
      const bool quiet = runs++ == spell;
      return (shape == kWidest ? 100 : 108) * (quiet ? 0.8 : 1);
    });
    EXPECT_EQ(chosen, kWidest) << spell;
  }
}

TEST(RingTrial, TakesASmallerRingWhereThatIsQuickerAndStillHoldsAPiece) {
  const auto by_size = [](const RingShape& shape) { return static_cast<double>(shape.bytes); };
  EXPECT_EQ(choose_by_trial(kWidest, by_size), (RingShape{1 << 23, 1 << 17, 14, Stores::demoted}));
  EXPECT_EQ(choose_by_trial({1 << 18, 1 << 18, 14}, by_size),
            (RingShape{1 << 17, 1 << 17, 14, Stores::cached}));
}

TEST(RingTrial, NeverTriesARingWithoutThreads) {
  for (const std::size_t most : {1, 2, 3}) {
    const RingShape chosen = choose_by_trial({4096, 4096, most}, [](const RingShape& shape) {
      return static_cast<double>(shape.threads);
    });
    EXPECT_EQ(chosen.threads, 1);
  }
}

}  // namespace
}  // namespace stallmap
