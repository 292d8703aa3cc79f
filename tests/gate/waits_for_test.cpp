#include "gate/waits_for.hpp"

#include <gtest/gtest.h>

namespace stallmap {
namespace {

// `held` has a 1 for each of own, legacy, blocking and non-blocking that the call waits for.
std::string words(StreamKind stream, const std::string& held) {
  return waits_for(stream, {held[0] == '1', held[1] == '1', held[2] == '1', held[3] == '1'}).words;
}

TEST(WaitsFor, TheLegacyStreamsOrderingIsPartOfWaitingForOnesStream) {
  using enum StreamKind;
  EXPECT_EQ(words(legacy, "1110"), "its stream");
  EXPECT_EQ(words(per_thread, "1100"), "its stream");
  EXPECT_EQ(words(nonblocking, "1000"), "its stream");
  EXPECT_EQ(words(nonblocking, "0000"), "nothing");
  EXPECT_EQ(words(blocking, "1000"), "its stream but not the legacy stream");
  EXPECT_EQ(words(legacy, "1111"), "the whole device");
  EXPECT_EQ(words(nonblocking, "1100"), "only its stream and the legacy stream");
  EXPECT_EQ(words(blocking, "0100"), "only the legacy stream");
  EXPECT_EQ(words(blocking, "0110"), "only the legacy stream and other blocking streams");
}

}  // namespace
}  // namespace stallmap
