#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/readers/process.hpp"

namespace stallmap::trace {

struct SourcePlace {
  std::string function;
  std::string file;  // empty without debug information
  std::uint64_t line = 0;
};

/// By binary and address: the function there, then each that it was inlined into.
using Symbols = std::map<std::string, std::map<std::uint64_t, std::vector<SourcePlace>>>;
using Addresses = std::map<std::string, std::set<std::uint64_t>>;

void collect_addresses(const Process& process, Addresses& addresses);

struct Resolution {
  Symbols symbols;
  bool lacks_addr2line = false;
};

/// Reads the binaries, so it belongs on the machine that recorded.
Resolution resolve_symbols(const Addresses& addresses);

}  // namespace stallmap::trace
