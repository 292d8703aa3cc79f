#include "trace/recorder/loaded_binaries.hpp"

#include <filesystem>
#include <map>

namespace stallmap::trace {
namespace {

/// Never destroyed: stacks are taken during exit.
std::map<std::string, std::string>& originals() {
  static auto* const paths = new std::map<std::string, std::string>;
  return *paths;
}

}  // namespace

std::vector<LoadedBinary> loaded_binaries() {
  std::vector<LoadedBinary> binaries;
  const auto add = [](dl_phdr_info* binary, std::size_t, void* list) {
    static_cast<std::vector<LoadedBinary>*>(list)->push_back(
        {binary->dlpi_name, binary->dlpi_addr, {binary->dlpi_phdr, binary->dlpi_phnum}});
    return 0;
  };
  dl_iterate_phdr(add, &binaries);
  return binaries;
}

void set_true_path(const std::string& alias, const std::string& path) { originals()[alias] = path; }

std::string true_path(const std::string& loaded_path) {
  if (const auto copy = originals().find(loaded_path); copy != originals().end()) {
    return copy->second;
  }
  std::error_code ignored;
  return loaded_path.empty() ? std::filesystem::read_symlink("/proc/self/exe", ignored)
                             : std::filesystem::absolute(loaded_path, ignored);
}

}  // namespace stallmap::trace
