#include "schema/sweep.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/errors.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

const auto call = choice_axis("call", "");
const auto src = choice_axis("src", "", {"pageable", "pinned", "managed"});
const auto bytes = number_axis("bytes", "", "bytes", 1, GiB);

const Schema kCopies{
    .name = "c",
    .axes = {&call, &src, &bytes},
    .grids = {Grid{}.only(call, {"copy"}).over(src, {"pageable", "pinned"}).over(bytes, {1, 2}),
              Grid{}.only(call, {"copy"}).over(src, {"pinned"}).over(bytes, {2, 3}),
              Grid{}.only(call, {"launch"}).only(bytes, {8, 16}).preferring(bytes, {8})}};
const Schema kOther{.name = "o", .axes = {&call}, .grids = {Grid{}.only(call, {"sync"})}};

Strings names(const Strings& set, bool named = false) {
  Strings found;
  for (const auto& cases : sweep({&kCopies, &kOther}, parse_choices(set), named)) {
    for (const auto& planned : cases) found.push_back(planned.name);
  }
  return found;
}

std::string refusal(const Strings& set) {
  try {
    names(set);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Sweep, GridsUniteWithoutRepeats) { EXPECT_EQ(names({}).size(), 4U + 1 + 1 + 1); }

TEST(Sweep, SetReplacesSizesAndNarrowsWords) {
  EXPECT_EQ(names({"src=pageable", "bytes=28KiB,28672"}),
            Strings{"c/call:copy/src:pageable/bytes:28672"});
}

TEST(Sweep, SetReachesValuesThatAreNoDefault) {
  EXPECT_EQ(names({"src=managed", "bytes=5"}), Strings{"c/call:copy/src:managed/bytes:5"});
  EXPECT_EQ(names({"call=launch", "bytes=16"}), Strings{"c/call:launch/bytes:16"});
}

TEST(Sweep, AValueSpeltTwiceSelectsNothingMore) {
  const Schema schema{.name = "s",
                      .axes = {&call, &src, &bytes},
                      .grids = {Grid{}.only(call, {"a"}).over(src, {"pinned"}).over(bytes, {1}),
                                Grid{}.only(call, {"b"}).over(src, {"managed"}).over(bytes, {1})}};
  EXPECT_EQ(sweep({&schema}, parse_choices({"src=pinned", "bytes=1KiB,1024"}), false)[0].size(),
            1U);
}

TEST(Sweep, AFreeWordCannotBreakTheCasesName) {
  for (const char* word : {"a/bytes:0", "a\nb", "\xff"}) {
    EXPECT_THROW(std::ignore = call.canonical(word), UsageError) << word;
  }
}

TEST(Sweep, ANamedFamilyWithoutTheAxisStillRuns) {
  EXPECT_FALSE(contains(names({"src=pinned"}), "o/call:sync"));
  EXPECT_TRUE(contains(names({"src=pinned"}, true), "o/call:sync"));
}

TEST(Sweep, RefusalsListWhatIsValid) {
  EXPECT_EQ(refusal({"size=1"}), "'size' is not an axis here. Valid axes: call, src, bytes");
  EXPECT_EQ(refusal({"src=pinned,paged"}),
            "'paged' is not a value of src. Valid values: pageable, pinned, managed");
  EXPECT_EQ(refusal({"call=copy,cpy"}),
            "No case has call=cpy. The cases here have: copy, launch, sync");
  for (const char* set : {"bytes=0", "bytes=-4", "bytes=2GiB", "bytes=", "bytes", "bytes=1,,2",
                          "bytes=32,000", "bytes=4,096"}) {
    EXPECT_NE(refusal({set}), "accepted") << set;
  }
}

TEST(Sweep, ARefusalBlamesOnlyTheChoiceThatIsWrong) {
  EXPECT_EQ(refusal({"call=launch", "bytes=9"})
                .find("No case has bytes=9 with the other choices. Those have: 8 B"),
            0U);
}

TEST(Sweep, TooManyCasesAreRefused) {
  std::string sizes = "bytes=1";
  for (int i = 2; i < 11'000; ++i) sizes += "," + std::to_string(i);
  EXPECT_NE(refusal({sizes}).find("more than 20000"), std::string::npos);
}

TEST(Sweep, AnyTextIsEitherRefusedOrGivesOnlyWhatItAsks) {
  const Strings words = {"bytes", "src", "=", "=", ",", "1", "8", "KiB", "pinned", " ", "/", ":"};
  std::mt19937 random(3);
  for (int i = 0; i < 3000; ++i) {
    std::string text = i % 2 == 0 ? "bytes=" : "";
    for (auto length = random() % 5; length > 0; --length) text += words[random() % words.size()];
    if (refusal({text}) != "accepted") continue;
    const auto choices = parse_choices({text});
    const auto& [axis, typed] = *choices.begin();
    Strings asked;
    for (const auto& value : typed) asked.push_back(kCopies.find_axis(axis)->canonical(value));
    for (const auto& name : names({text}))
      ASSERT_TRUE(contains(asked, Case::from_name(name).values[axis])) << text;
  }
}

}  // namespace
}  // namespace stallmap
