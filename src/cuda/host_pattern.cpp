#include "cuda/host_pattern.hpp"

#include <algorithm>
#include <vector>

#include "support/size.hpp"
#include "support/thread_team.hpp"

namespace stallmap {
namespace {

template <class Work>
void in_parts(std::size_t words, std::size_t threads, const Work& work) {
  const auto do_part = [&](std::size_t part) {
    work(part, words * part / threads, words * (part + 1) / threads);
  };
  threads == 1 ? do_part(0) : ThreadTeam(threads).run(do_part);
}

// How many words from `index` on have its mask: those up to the region's next edge.
std::size_t words_alike(const Region& region, std::size_t index) {
  const std::size_t offset = index * 8;
  const std::size_t end = region.pitch * region.rows;
  if (offset >= end) return 1;
  if (region.width == region.pitch) return std::max<std::size_t>((end - offset) / 8, 1);
  const std::size_t column = offset % region.pitch;
  const std::size_t edge = column < region.width ? region.width : region.pitch;
  return std::max<std::size_t>((edge - column) / 8, 1);
}

// By sums and not by products, so that the compiler can vectorize the loop.
template <class Word, class Visit>
void along_pattern(std::span<Word> words, Pattern pattern, std::size_t first, const Visit& visit) {
  std::uint64_t unflipped = pattern.word(first) ^ pattern.flip;
  for (Word& word : words) {
    visit(word, unflipped ^ pattern.flip);
    unflipped += pattern.step;
  }
}

bool all_match(std::span<const std::uint64_t> words, Pattern pattern, std::size_t first) {
  std::uint64_t differences = 0;
  along_pattern(words, pattern, first,
                [&](std::uint64_t word, std::uint64_t right) { differences |= word ^ right; });
  return differences == 0;
}

}  // namespace

// A smaller buffer stays in the caches of whoever wrote it, which must be the thread that copies.
std::size_t threads_for(std::size_t bytes) {
  constexpr std::size_t kMostThreads = 8;
  return bytes <= 33 * MiB ? 1 : std::min(bytes / (16 * MiB), kMostThreads);
}

void write_pattern(std::span<std::uint64_t> words, Pattern pattern, std::size_t threads) {
  in_parts(words.size(), threads, [=](std::size_t, std::size_t begin, std::size_t end) {
    along_pattern(words.subspan(begin, end - begin), pattern, begin,
                  [](std::uint64_t& word, std::uint64_t right) { word = right; });
  });
}

std::optional<std::size_t> find_wrong_word(std::span<const std::uint64_t> words, Pattern pattern,
                                           Region region, std::size_t threads) {
  std::vector<std::size_t> wrong(threads, words.size());
  in_parts(words.size(), threads, [&](std::size_t part, std::size_t begin, std::size_t end) {
    std::size_t i = begin;
    for (std::size_t count = 0; i < end; i += count) {
      count = std::min(words_alike(region, i), end - i);
      const Pattern masked{pattern.seed, pattern.flip ^ ~region.mask(i), pattern.step};
      if (!all_match(words.subspan(i, count), masked, i)) break;
    }
    while (i < end && words[i] == pattern.copied(region, i)) ++i;
    if (i < end) wrong[part] = i;
  });
  const std::size_t first = std::ranges::min(wrong);
  return first < words.size() ? std::optional(first) : std::nullopt;
}

}  // namespace stallmap
