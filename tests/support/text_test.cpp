#include "support/text.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/csv.hpp"
#include "support/size.hpp"
#include "support/statistics.hpp"

namespace stallmap {
namespace {

std::string random_text(std::mt19937& random, std::string_view alphabet) {
  std::string text(random() % 12, ' ');
  for (char& letter : text) letter = alphabet[random() % alphabet.size()];
  return text;
}

TEST(Size, ReadsWhatPeopleType) {
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("28KiB"), 28672U);
  EXPECT_EQ(parse_size("3 mib"), 3145728U);
  EXPECT_EQ(parse_size("1.5MiB"), 1572864U);
  EXPECT_EQ(parse_size("64KB"), 64000U);
}

TEST(Size, AnyNumberOfDecimalsIsExact) {
  EXPECT_EQ(parse_size("100.00000000000000000000GiB"), 100 * GiB);
  EXPECT_EQ(parse_size("0.000000000931322574615478515625GiB"), 1U);
  EXPECT_EQ(parse_size(".5KiB"), 512U);
  EXPECT_EQ(parse_size("18446744073709551.615kb"), SIZE_MAX);
  EXPECT_EQ(parse_size("18446744073709551.616kb"), std::nullopt);
  EXPECT_EQ(parse_size(".KiB"), std::nullopt);
}

TEST(Size, RefusesWhatIsAmbiguousFractionalOrTooLarge) {
  for (const char* text : {"", "KiB", "-1", "4K", "1.5", "32.000", "0.3KiB", "1e6", "1.2.3MiB",
                           "18446744073709551616", "99999999999999GiB", "0x10"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Size, ReadsBackWhatItWrites) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const std::size_t bytes = std::size_t{random()} >> random() % 32 << random() % 32;
    ASSERT_EQ(parse_size(format_size(bytes)), bytes);
    if (const auto other = parse_size(random_text(random, "0123456789.KMGiB -"))) {
      ASSERT_EQ(parse_size(format_size(*other)), other);
    }
  }
}

TEST(Csv, FieldsSurviveQuotesAndCommas) {
  EXPECT_EQ(csv_line({"a", "b,c", "say \"hi\"", ""}), "a,\"b,c\",\"say \"\"hi\"\"\",\n");
  std::mt19937 random(2);
  for (int i = 0; i < 2000; ++i) {
    Strings fields(1 + random() % 4);
    for (auto& field : fields) field = random_text(random, "a,\" ;");
    const std::string line = csv_line(fields);
    ASSERT_EQ(parse_csv_line(line.substr(0, line.size() - 1)), fields) << line;
  }
}

TEST(Text, NumbersHaveFiveDigitsAndNoExponent) {
  EXPECT_EQ(format_number(4.56789), "4.5679");
  EXPECT_EQ(format_number(0.0000123456), "0.000012346");
  EXPECT_EQ(format_number(12345678.9), "12345679");
  EXPECT_EQ(format_number(0), "0");
}

TEST(Text, ASlugCannotLeaveItsFolder) {
  EXPECT_EQ(slug("NVIDIA H100 80GB HBM3"), "NVIDIA-H100-80GB-HBM3");
  EXPECT_EQ(slug("../../etc"), "etc");
  EXPECT_EQ(slug(".."), "unknown");
}

TEST(Text, AShellWordStaysOneWord) {
  EXPECT_EQ(shell_word("results/a-1.2"), "results/a-1.2");
  EXPECT_EQ(shell_word("it's $HOME"), "'it'\\''s $HOME'");
}

TEST(Text, ATableWrapsWideCells) {
  EXPECT_EQ(format_table({{"a", "b"}, {"one two", "x"}}, 4), "a    b\n---  -\none  x\ntwo\n");
}

TEST(Statistics, MedianAndTail) {
  EXPECT_EQ((Series{{4, 1, 3, 2}}).median(), 2.5);
  EXPECT_EQ((Series{{4, 1, 9}}).p99(), 9);
  Series counted;
  for (int i = 200; i >= 1; --i) counted.add(i);
  EXPECT_EQ(counted.p99(), 198);
  EXPECT_EQ(counted.max(), 200);
  EXPECT_THROW(std::ignore = Series{}.median(), std::runtime_error);
}

}  // namespace
}  // namespace stallmap
