#include "trace/readers/elf_file.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "trace/format/limits.hpp"
#include "trace/readers/demangle.hpp"

namespace stallmap::trace {
namespace {

constexpr std::uint64_t kLongestSectionName = 64;

class ElfFile {
 public:
  ElfFile(const std::string& path, std::uint64_t size)
      : input_(path, std::ios::binary), size_(size) {}

  /// Empty if the stretch is not inside the file.
  template <class Item>
  std::vector<Item> array(std::uint64_t offset, std::uint64_t count) {
    if (offset > size_ || count > (size_ - offset) / sizeof(Item)) return {};
    std::vector<Item> items(count);
    input_.seekg(static_cast<std::streamoff>(offset));
    input_.read(reinterpret_cast<char*>(items.data()),
                static_cast<std::streamsize>(count * sizeof(Item)));
    if (!input_) items.clear();
    return items;
  }

  /// Empty unless the text lies in the table, ends there, and is at most `longest`.
  std::string text(const Elf64_Shdr& table, std::uint64_t index, std::uint64_t longest) {
    if (std::max(table.sh_offset, table.sh_size) > size_ || index >= table.sh_size) return {};
    const auto letters =
        array<char>(table.sh_offset + index, std::min(longest + 1, table.sh_size - index));
    const auto end = std::ranges::find(letters, '\0');
    return end == letters.end() ? "" : std::string(letters.begin(), end);
  }

 private:
  std::ifstream input_;
  std::uint64_t size_;
};

}  // namespace

ElfFacts read_elf(const std::string& path, const std::set<std::uint64_t>& addresses) {
  std::error_code not_a_regular_file;
  const std::uint64_t size = std::filesystem::file_size(path, not_a_regular_file);
  if (not_a_regular_file) return {};
  ElfFile file(path, size);
  const auto header = file.array<Elf64_Ehdr>(0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  const auto sections = file.array<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
  if (header[0].e_shstrndx >= sections.size()) return {};

  ElfFacts facts;
  // A file has at most one table of each type, whatever a damaged one lists.
  std::set<Elf64_Word> unread_tables{SHT_SYMTAB, SHT_DYNSYM};
  for (const Elf64_Shdr& section : sections) {
    const std::string name =
        file.text(sections[header[0].e_shstrndx], section.sh_name, kLongestSectionName);
    if (name.ends_with("debug_line") || name == ".gnu_debuglink") facts.may_have_lines = true;
    if (unread_tables.erase(section.sh_type) == 0 || section.sh_link >= sections.size()) continue;
    for (const auto& symbol :
         file.array<Elf64_Sym>(section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (auto address = addresses.lower_bound(symbol.st_value);
           address != addresses.end() && *address - symbol.st_value < symbol.st_size; ++address) {
        const std::string function =
            file.text(sections[section.sh_link], symbol.st_name, kLongestName);
        if (!function.empty()) facts.functions[*address] = demangle(function);
      }
    }
  }
  return facts;
}

}  // namespace stallmap::trace
