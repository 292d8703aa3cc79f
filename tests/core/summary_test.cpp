#include "core/summary.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "core/blocking_summary.hpp"
#include "core/fold.hpp"

namespace stallmap {
namespace {

Row row(const std::string& name, Cells results, int process = 0) {
  results.merge(Case::from_name(name).values);
  return {.name = name, .process = process, .cells = results};
}

// `pattern` has a 1 for each of own, legacy, blocking and non-blocking that the call waits for.
Row verdicts(const std::string& name, const std::string& pattern,
             const std::string& documented = "async") {
  Cells cells = {{"documented", documented}};
  const Strings holds = {"own", "legacy", "blocking", "nonblocking"};
  for (std::size_t i = 0; i < holds.size(); ++i)
    cells["waits_" + holds[i]] = pattern[i] == '1' ? "true" : "false";
  return row(name, cells);
}

TEST(Fold, CoversExactlyWhatWentIn) {
  std::mt19937 random(6);
  for (int round = 0; round < 200; ++round) {
    std::multiset<Strings> given;
    std::vector<Box> boxes;
    for (int i = 0; i < 27; ++i) {
      if (random() % 5 == 0) continue;
      const Strings point = {std::to_string(i % 3), std::to_string(i / 3 % 3),
                             std::to_string(i / 9), random() % 6 == 0 ? "a" : "b"};
      given.insert(point);
      boxes.push_back({{{point[0]}, {point[1]}, {point[2]}}, {point[3]}});
    }
    const auto folded = fold(boxes, {0, 1, 2});
    std::multiset<Strings> covered;
    for (const auto& box : folded) {
      for (const auto& x : box.values[0]) {
        for (const auto& y : box.values[1]) {
          for (const auto& z : box.values[2]) covered.insert({x, y, z, box.outcome[0]});
        }
      }
    }
    ASSERT_EQ(covered, given);
    ASSERT_LT(folded.size(), boxes.size());
  }
}

TEST(Blocking, TheLegacyStreamsOrderingIsPartOfWaitingForOnesStream) {
  EXPECT_EQ(waits_for(verdicts("stream:legacy", "1110")), "its stream");
  EXPECT_EQ(waits_for(verdicts("stream:per-thread", "1100")), "its stream");
  EXPECT_EQ(waits_for(verdicts("stream:nonblocking", "1000")), "its stream");
  EXPECT_EQ(waits_for(verdicts("stream:nonblocking", "0000")), "nothing");
  EXPECT_EQ(waits_for(verdicts("stream:blocking", "1000")), "its stream, not legacy");
  EXPECT_EQ(waits_for(verdicts("stream:legacy", "1111")), "the whole device");
  EXPECT_EQ(waits_for(verdicts("stream:nonblocking", "1100")),
            "only its stream and the legacy stream");
  EXPECT_EQ(waits_for(verdicts("stream:blocking", "0100")), "only the legacy stream");
}

TEST(Blocking, SurprisesSayWhenAndWhy) {
  const std::string copy = "call:cudaMemcpyAsync/src:pageable/dst:device/stream:nonblocking/bytes:";
  const std::string text = blocking_summary(
      {}, {verdicts(copy + "1024", "0000", "may-wait"), verdicts(copy + "2048", "1000", "may-wait"),
           verdicts("call:cudaStreamSynchronize/stream:nonblocking", "1000", "waits")});
  const std::string surprises = join(split(text.substr(text.find("Surprises:")), '\n'), "");
  EXPECT_NE(surprises.find("cudaMemcpyAsync from pageable to device memory at 2 KiB"),
            std::string::npos)
      << text;
  EXPECT_EQ(surprises.find("1 KiB"), std::string::npos);
  EXPECT_EQ(surprises.find("cudaStreamSynchronize"), std::string::npos);
}

TEST(Results, CountsAreRangesAndTimingsAreMedians) {
  const auto call = choice_axis("call", "");
  const Verdict found{"found", ""};
  const Count fit = Count{"fit", "", "calls", Better::higher}.up_to(found);
  const Timing time{"us", ""};
  const Schema schema{
      .axes = {&call}, .results = {&fit, &found, &time}, .grids = {Grid{}.only(call, {"a", "b"})}};
  EXPECT_EQ(
      results_table(schema, {row("call:b", {{"fit", "99"}, {"found", "false"}, {"us", "1"}}),
                             row("call:a", {{"fit", "7"}, {"found", "true"}, {"us", "2"}}),
                             row("call:a", {{"fit", "5"}, {"found", "true"}, {"us", "4"}}, 1)}),
      "call  fit                      us\n"
      "----  -----------------------  ------\n"
      "a     5 to 7                   3.0000\n"
      "b     no limit found up to 99  1.0000\n");
}

}  // namespace
}  // namespace stallmap
