#include <dlfcn.h>
#include <elf.h>
#include <gtest/gtest.h>

#include <array>
#include <fstream>

#include "trace/launch/injection.hpp"
#include "trace/readers/elf_file.hpp"

namespace stallmap::trace {
namespace {

TEST(Elf, NamesAnAddressOnlyInsideASymbol) {
  Dl_info library{};
  void* function = dlsym(dlopen("libc.so.6", RTLD_NOW), "qsort");
  ASSERT_NE(dladdr(function, &library), 0);
  const auto inside = static_cast<std::uint64_t>(static_cast<char*>(function) -
                                                 static_cast<char*>(library.dli_fbase));
  const ElfFacts facts = read_elf(library.dli_fname, {inside + 1, 1ULL << 40U});
  EXPECT_EQ(facts.functions, (decltype(facts.functions){{inside + 1, "qsort"}}));
  EXPECT_TRUE(read_elf(__FILE__, {0}).functions.empty());
}

/// A file whose one function, `solve`, holds address 0x10.
struct SmallElf {
  Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                    .e_shoff = offsetof(SmallElf, names),
                    .e_shnum = 2};
  Elf64_Shdr names{.sh_type = SHT_STRTAB, .sh_offset = offsetof(SmallElf, text), .sh_size = 7};
  Elf64_Shdr symbols{
      .sh_type = SHT_SYMTAB, .sh_offset = offsetof(SmallElf, symbol), .sh_size = sizeof(Elf64_Sym)};
  Elf64_Sym symbol{.st_name = 1, .st_info = STT_FUNC, .st_value = 0x10, .st_size = 1};
  std::array<char, 16> text{"\0solve\0beyond"};

  [[nodiscard]] Strings functions() const {
    const TemporaryFolder folder;
    const std::filesystem::path file = folder.path() / "small";
    std::ofstream(file, std::ios::binary).write(reinterpret_cast<const char*>(this), sizeof *this);
    Strings found;
    for (const auto& entry : read_elf(file, {0x10}).functions) found.push_back(entry.second);
    return found;
  }
};

TEST(Elf, ANameMustLieInItsTable) {
  SmallElf file;
  EXPECT_EQ(file.functions(), Strings{"solve"});
  for (const Elf64_Word index : {0U, 7U, 1U << 30U}) {
    file.symbol.st_name = index;
    EXPECT_EQ(file.functions(), Strings{}) << index;
  }
}

TEST(Elf, ADamagedSectionNameLosesNoFunction) {
  SmallElf file;
  file.names.sh_name = 1U << 30U;
  EXPECT_EQ(file.functions(), Strings{"solve"});
}

}  // namespace
}  // namespace stallmap::trace
