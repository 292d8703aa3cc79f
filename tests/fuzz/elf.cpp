// The input is a binary that a trace's stacks lead into.
#include "fuzz.hpp"
#include "trace/launch/injection.hpp"
#include "trace/readers/elf_file.hpp"

void stallmap::fuzz(std::string_view input) {
  using namespace trace;
  static const TemporaryFolder folder;
  const std::filesystem::path binary = folder.path() / "binary";
  save(binary, input);
  const std::set<std::uint64_t> addresses{0, 1, 0x10, 0x1000, UINT64_MAX};
  for (const auto& [address, function] : read_elf(binary, addresses).functions) {
    require(addresses.contains(address), "only what was asked for is named");
    require(!function.empty(), "a function has a name");
    require(read_elf(binary, {address}).functions[address] == function,
            "an address has the same name when asked for alone");
  }
}
