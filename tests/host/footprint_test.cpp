#include "host/footprint.hpp"

#include <gtest/gtest.h>

#include "support/size.hpp"

namespace stallmap {
namespace {

TEST(Footprint, ManagedMemoryGetsAtMostHalfOfTheCard) {
  EXPECT_TRUE(has_room({{{"device", 0}, 5 * GiB}}, 8 * GiB, 8 * GiB));
  EXPECT_FALSE(has_room({{{"managed", 0}, 5 * GiB}}, 8 * GiB, 64 * GiB));
  EXPECT_FALSE(has_room({{{"device", 0}, 8 * GiB}}, 8 * GiB, 64 * GiB));
  EXPECT_EQ(shortage({{{"pinned", 0}, 4 * GiB}, {{"pageable", 0}, 4 * GiB}}, 64 * GiB, 8 * GiB),
            "it needs 8792 MiB of host memory, and what is available is 8192 MiB");
}

}  // namespace
}  // namespace stallmap
