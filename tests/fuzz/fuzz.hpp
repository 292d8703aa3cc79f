#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace stallmap {

/// Each fuzzer defines this. An exception that escapes is a fault.
void fuzz(std::string_view input);

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s\n", property);
  std::abort();
}

inline void save(const std::filesystem::path& file, std::string_view content) {
  require((std::ofstream(file, std::ios::binary) << content).flush().good(), "TMPDIR is writable");
}

}  // namespace stallmap
