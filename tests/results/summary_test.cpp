#include "results/summary.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "results/fold.hpp"

namespace stallmap {
namespace {

Row row(const std::string& name, Cells results, int process = 0) {
  results.merge(Case::from_name(name).values);
  return {.name = name, .process = process, .cells = results};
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

TEST(Results, OfManyVerdictsOnlyTheExceptionsAreShown) {
  const auto call = choice_axis("call", "");
  const Verdict waits{"waits", ""};
  const Timing time{"us", ""};
  const Schema schema{.name = "toy", .axes = {&call}, .results = {&waits, &time}};
  std::vector<Row> rows = {row("call:odd", {{"waits", "true"}}), row("call:timed", {{"us", "1"}})};
  const auto table_with = [&](std::size_t usual) {
    while (rows.size() < usual + 2) {
      rows.push_back(row("call:usual" + std::to_string(rows.size()), {{"waits", "false"}}));
    }
    return table_of_exceptions(schema, rows, waits);
  };
  EXPECT_NE(table_with(3).find("usual"), std::string::npos);
  const std::string table = table_with(200);
  EXPECT_EQ(table.find("usual"), std::string::npos);
  EXPECT_NE(table.find("odd"), std::string::npos);
  EXPECT_NE(table.find("timed"), std::string::npos);
  EXPECT_TRUE(table.ends_with("In 200 other cases waits is not true. They are in toy.csv.\n"));
}

TEST(Results, ACountThatSomeProcessesDidNotFindSaysSo) {
  const auto call = choice_axis("call", "");
  const Count cliff{"cliff", "", "bytes", Better::neither};
  const Schema schema{.axes = {&call}, .results = {&cliff}};
  EXPECT_TRUE(results_table(schema, {row("call:a", {{"cliff", "2048"}}), row("call:a", {}, 1)})
                  .ends_with("2 KiB (in 1 of 2 processes)\n"));
}

}  // namespace
}  // namespace stallmap
