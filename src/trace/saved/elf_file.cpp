#include "trace/saved/elf_file.hpp"

#include <elf.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "trace/format/names.hpp"

namespace stallmap::trace {
namespace {

class ElfFile {
 public:
  explicit ElfFile(const std::string& path)
      : input_(path, std::ios::binary), size_(std::filesystem::file_size(path)) {}

  /// Empty if the stretch is not inside the file.
  template <class Item>
  std::vector<Item> array(std::uint64_t offset, std::uint64_t count) {
    if (offset > size_ || count > (size_ - offset) / sizeof(Item)) return {};
    std::vector<Item> items(count);
    input_.seekg(static_cast<std::streamoff>(offset));
    input_.read(reinterpret_cast<char*>(items.data()),
                static_cast<std::streamsize>(count * sizeof(Item)));
    return items;
  }

  std::string text(const Elf64_Shdr& table, std::uint64_t index) {
    std::string text;
    input_.seekg(static_cast<std::streamoff>(table.sh_offset + index));
    std::getline(input_, text, '\0');
    return text;
  }

 private:
  std::ifstream input_;
  std::uint64_t size_;
};

}  // namespace

ElfFacts read_elf(const std::string& path, const std::set<std::uint64_t>& addresses) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  ElfFile file(path);
  const auto header = file.array<Elf64_Ehdr>(0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  const auto sections = file.array<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
  if (header[0].e_shstrndx >= sections.size()) return {};

  ElfFacts facts;
  for (const Elf64_Shdr& section : sections) {
    const std::string name = file.text(sections[header[0].e_shstrndx], section.sh_name);
    if (name.ends_with("debug_line") || name == ".gnu_debuglink") facts.may_have_lines = true;
    const bool holds_symbols = section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM;
    if (!holds_symbols || section.sh_link >= sections.size()) continue;
    for (const auto& symbol :
         file.array<Elf64_Sym>(section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (auto address = addresses.lower_bound(symbol.st_value);
           address != addresses.end() && *address - symbol.st_value < symbol.st_size; ++address) {
        facts.functions[*address] = demangle(file.text(sections[section.sh_link], symbol.st_name));
      }
    }
  }
  return facts;
}

}  // namespace stallmap::trace
