#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace stallmap::trace {

struct LoadedBinary {
  std::string path;  // empty for the program itself
  std::uintptr_t base;
  std::span<const Elf64_Phdr> segments;
};

std::vector<LoadedBinary> loaded_binaries();

/// Says which file the library loaded from `alias` is a copy of. Call it before recording starts.
void set_true_path(const std::string& alias, const std::string& path);

/// The file that a loaded binary came from, as an absolute path.
std::string true_path(const std::string& loaded_path);

}  // namespace stallmap::trace
