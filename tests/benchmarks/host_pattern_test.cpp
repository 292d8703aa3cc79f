#include "cuda/host_pattern.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

#include "support/size.hpp"

namespace stallmap {
namespace {

TEST(HostPattern, AnyWrongByteIsFoundByAnyNumberOfThreads) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const std::size_t width = 1 + random() % 300;
    const Region region{width, 1 + random() % 8, width + random() % 2 * (random() % 50)};
    const Pattern pattern{random()};
    std::vector<std::uint64_t> from(region.extent() / 8);
    std::vector<std::uint64_t> to(from.size());
    write_pattern(from, pattern, 1 + random() % 5);
    write_pattern(to, pattern.inverse(), 1 + random() % 5);
    auto* bytes = reinterpret_cast<std::byte*>(to.data());
    for (std::size_t row = 0; row < region.rows; ++row) {
      const std::size_t at = row * region.pitch;
      std::memcpy(bytes + at, reinterpret_cast<std::byte*>(from.data()) + at, width);
    }
    const std::size_t threads = 1 + random() % 5;
    ASSERT_EQ(find_wrong_word(to, pattern, region, threads), std::nullopt);

    const std::size_t wrong = random() % region.extent();
    bytes[wrong] ^= std::byte{1};
    ASSERT_EQ(find_wrong_word(to, pattern, region, threads), wrong / 8);
  }
}

TEST(HostPattern, OnlyBuffersBeyondTheCachesAreShared) {
  EXPECT_EQ(threads_for(0), 1);
  EXPECT_EQ(threads_for(Region{32 * MiB}.extent()), 1);
  EXPECT_EQ(threads_for(Region{64 * MiB}.extent()), 4);
  EXPECT_EQ(threads_for(GiB), 8);
}

}  // namespace
}  // namespace stallmap
