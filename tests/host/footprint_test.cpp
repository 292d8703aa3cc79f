#include "host/footprint.hpp"

#include <gtest/gtest.h>

#include "support/errors.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

TEST(Footprint, ManagedMemoryGetsAtMostHalfOfTheCard) {
  EXPECT_NO_THROW(require_room("f", {{{"device", 0}, 5 * GiB}}, 8 * GiB, 8 * GiB));
  EXPECT_THROW(require_room("f", {{{"managed", 0}, 5 * GiB}}, 8 * GiB, 64 * GiB), UsageError);
  EXPECT_THROW(require_room("f", {{{"device", 0}, 8 * GiB}}, 8 * GiB, 64 * GiB), UsageError);
  EXPECT_THROW(
      require_room("f", {{{"pinned", 0}, 4 * GiB}, {{"pageable", 0}, 4 * GiB}}, 64 * GiB, 8 * GiB),
      UsageError);
}

}  // namespace
}  // namespace stallmap
