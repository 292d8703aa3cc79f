// Changes a record file one record at a time. Most changes to raw bytes hit padding, or damage
// the file so that the reader stops early.
#include <algorithm>
#include <cstring>
#include <random>

#include "support/text.hpp"
#include "trace/format/records.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace stallmap::trace {
namespace {

constexpr std::size_t kWord = 8;

/// The header, then each record, without the padding.
Strings pieces_of(std::string_view file) {
  Strings pieces{std::string(file.substr(0, sizeof(FileHeader)))};
  for (std::size_t next = sizeof(FileHeader); next + kWord <= file.size();) {
    RecordHeader header{};
    std::memcpy(&header, &file[next], sizeof header);
    const std::size_t size = kWord * std::max<std::size_t>(header.words, 1);
    if (header.type != RecordType::kUnfinished) pieces.emplace_back(file.substr(next, size));
    next += size;
  }
  return pieces;
}

void mutate(Strings& pieces, std::minstd_rand& random) {
  const auto any = [&] { return pieces.begin() + static_cast<long>(random() % pieces.size()); };
  const auto piece = any();
  const auto choice = random() % 8;
  if (choice == 0) {
    pieces.erase(piece + 1, std::max(piece + 1, any()));
  } else if (choice == 1) {
    pieces.push_back(*piece);
  } else if (choice < 4) {
    // Times and identities mean something only beside those of other records.
    const auto other = any();
    const std::size_t word = kWord * (1 + random() % 4);
    const std::size_t from = kWord * (1 + random() % 4);
    if (word < piece->size() && from < other->size())
      piece->replace(word, kWord, other->substr(from, kWord));
  } else {
    const std::size_t size = piece->size() - sizeof(RecordHeader);
    LLVMFuzzerMutate(piece->data() + sizeof(RecordHeader), size, size);
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (size < sizeof(FileHeader) || random() % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  Strings pieces = pieces_of({data, size});
  mutate(pieces, random);
  return join(pieces, "").copy(data, most);
}

}  // namespace stallmap::trace
