#include "host/driver_library.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <string_view>

#include "support/file.hpp"

namespace stallmap {
namespace {

// Each step is one-to-one, so files that differ in a single word never agree.
std::uint64_t digest(std::string_view bytes) {
  std::uint64_t sum = bytes.size();
  for (std::size_t at = 0; at < bytes.size(); at += sizeof sum) {
    std::uint64_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, at);
    sum = std::rotl((sum ^ word) * 0x9e37'79b9'7f4a'7c15, 29);
  }
  return sum;
}

// The library names files that belong to its own release. Its other version numbers are those of
// kernel drivers that it accepts.
std::string own_version(std::string_view bytes) {
  for (const std::string_view stem : {"nvidia-application-profiles-", "libnvidia-gpucomp.so."}) {
    for (auto at = bytes.find(stem); at != bytes.npos; at = bytes.find(stem, at + 1)) {
      const std::string_view rest = bytes.substr(at + stem.size(), 16);
      const std::string_view version = rest.substr(0, rest.find_first_not_of("0123456789."));
      if (version.contains('.')) return std::string(version);
    }
  }
  return "";
}

}  // namespace

DriverLibrary identify_driver(const std::filesystem::path& library) {
  const Descriptor file(open(library.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) throw_errno("read " + library.string());
  const std::size_t size = std::filesystem::file_size(library);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.get(), 0);
  if (start == MAP_FAILED) throw_errno("read " + library.string());
  const std::shared_ptr<void> mapping(start, [size](void* pages) { munmap(pages, size); });
  const std::string_view bytes(static_cast<const char*>(start), size);
  const std::string build_id = fmt::format("{:016x}", digest(bytes));
  const std::string version = own_version(bytes);
  return {version.empty() ? "unknown-" + build_id.substr(0, 8) : version, build_id};
}

}  // namespace stallmap
