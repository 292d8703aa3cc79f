#include "cuda/buffer.hpp"

#include <sys/mman.h>

#include <cstring>
#include <stdexcept>

#include "cuda/check.hpp"
#include "support/clock.hpp"
#include "support/errors.hpp"
#include "support/file.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

constexpr std::size_t kHugePage = 2 * MiB;

std::size_t huge_page_bytes() {
  const std::string key = "AnonHugePages:";
  const std::string usage = read_text("/proc/self/smaps_rollup");
  const auto at = usage.find(key);
  return at == std::string::npos ? 0 : std::stoull(usage.substr(at + key.size())) * KiB;
}

}  // namespace

void Buffer::map_pages(std::size_t bytes, bool huge) {
  const std::size_t used = huge ? round_up(bytes, kHugePage) : bytes;
  const std::size_t mapped = used + (huge ? kHugePage : 0);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (huge ? 0 : MAP_POPULATE);
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) throw std::runtime_error("the host is out of memory");
  pages_ = Owner(start, [mapped](void* pages) { munmap(pages, mapped); });
  view_.data = static_cast<std::byte*>(start);
  if (!huge) return;
  view_.data += -reinterpret_cast<std::uintptr_t>(start) % kHugePage;
  const std::size_t before = huge_page_bytes();
  madvise(view_.data, used, MADV_HUGEPAGE);
  std::memset(view_.data, 0, used);
  if (huge_page_bytes() < before + used / 10 * 9) {
    throw Unsupported("the kernel gave no transparent huge pages: they are off, or none are free");
  }
}

Buffer::Buffer(Memory kind, std::size_t bytes) : view_{kind, nullptr, nullptr, bytes} {
  void* address = nullptr;
  switch (kind) {
    case Memory::pageable:
      map_pages(bytes, false);
      return;
    case Memory::registered:
    case Memory::huge_page:
      require_attribute(cudaDevAttrHostRegisterSupported, "support for cudaHostRegister");
      map_pages(bytes, kind == Memory::huge_page);
      address = view_.data;
      check(cudaHostRegister(address, bytes, cudaHostRegisterMapped));
      cuda_ = Owner(address, cudaHostUnregister);
      break;
    case Memory::pinned:
    case Memory::write_combined:
      check(cudaHostAlloc(&address, bytes,
                          kind == Memory::pinned
                              ? cudaHostAllocDefault
                              : cudaHostAllocMapped | cudaHostAllocWriteCombined));
      cuda_ = Owner(address, cudaFreeHost);
      break;
    case Memory::managed:
      require_attribute(cudaDevAttrConcurrentManagedAccess, "demand-paged managed memory");
      check(cudaMallocManaged(&address, bytes, cudaMemAttachGlobal));
      cuda_ = Owner(address, cudaFree);
      break;
    case Memory::device:
      check(cudaMalloc(&address, bytes));
      cuda_ = Owner(address, cudaFree);
      break;
  }
  view_.data = static_cast<std::byte*>(address);
  if (is_host(kind)) {
    check(cudaHostGetDevicePointer(&address, view_.data, 0));
  }
  view_.on_device = static_cast<std::byte*>(address);
}

void Flag::await() const {
  if (!spin_until([&] { return value() != 0; }, std::chrono::seconds(10))) {
    drain();
    throw std::runtime_error("a kernel did not set its flag");
  }
  value() = 0;
}

}  // namespace stallmap
