#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace stallmap::trace {

struct ElfFacts {
  /// The function whose extent holds each address. A merely nearby symbol would be a wrong answer:
  /// in a stripped library, one exported function precedes megabytes of others.
  std::map<std::uint64_t, std::string> functions;
  bool may_have_lines = false;
};

/// Finds nothing in a file that is missing or is not 64-bit ELF.
ElfFacts read_elf(const std::string& path, const std::set<std::uint64_t>& addresses);

}  // namespace stallmap::trace
