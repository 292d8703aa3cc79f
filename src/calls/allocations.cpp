#include <cstdint>
#include <memory>

#include "calls/call.hpp"
#include "cuda/check.hpp"

namespace stallmap {
namespace {

/// The memory that an operation takes and gives back each time.
struct Block {
  void* address;
  std::size_t bytes;
  cudaStream_t stream;
};

using Step = cudaError_t (*)(Block&);

struct Allocator {
  Memory kind;
  Step take;
  Step give_back;
  /// For the stream-ordered pool: how much it keeps across a synchronization.
  std::optional<std::uint64_t> release_threshold;
};

enum class Subject { take, give_back };

void set_release_threshold(std::uint64_t bytes) {
  require_attribute(cudaDevAttrMemoryPoolsSupported, "stream-ordered allocator");
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
  check(cudaMemPoolTrimTo(pool, 0));
}

Operation make(const Allocator& allocator, Subject subject, const Site& site, const Case& point) {
  const auto block = std::make_shared<Block>(Block{nullptr, point[axis::bytes], site.stream});
  if (allocator.release_threshold) set_release_threshold(*allocator.release_threshold);
  if (allocator.kind == Memory::registered) {
    require_attribute(cudaDevAttrHostRegisterSupported, "support for cudaHostRegister");
    block->address = site.rig.buffer(Memory::pageable, 2 * site.lane, block->bytes).data;
  }
  const auto take = [=] { check(allocator.take(*block)); };
  const auto give_back = [=] { check(allocator.give_back(*block)); };
  if (subject == Subject::take) return {.issue = take, .clean_up = give_back};
  return {.issue = give_back, .prepare = [=] {
            take();
            drain();
          }};
}

Call entry(const std::string& name, const std::string& detail, const Allocator& allocator,
           Subject subject, Documented documented) {
  return {sized(call_grid(name, name.ends_with("Async") ? kAllStreams : kDefaultStreams, detail))
              .only(axis::dst, {allocator.kind}),
          std::bind_front(make, allocator, subject), always(documented)};
}

}  // namespace

Calls allocation_calls() {
  const Step free_device = [](Block& b) { return cudaFree(b.address); };
  const Step free_host = [](Block& b) { return cudaFreeHost(b.address); };
  const Step from_pool = [](Block& b) { return cudaMallocAsync(&b.address, b.bytes, b.stream); };
  const Step to_pool = [](Block& b) { return cudaFreeAsync(b.address, b.stream); };

  const Allocator device{Memory::device, [](Block& b) { return cudaMalloc(&b.address, b.bytes); },
                         free_device};
  const Allocator managed{Memory::managed,
                          [](Block& b) { return cudaMallocManaged(&b.address, b.bytes); },
                          free_device};
  const Allocator pinned{Memory::pinned,
                         [](Block& b) { return cudaMallocHost(&b.address, b.bytes); }, free_host};
  const Allocator portable{
      Memory::pinned,
      [](Block& b) { return cudaHostAlloc(&b.address, b.bytes, cudaHostAllocPortable); },
      free_host};
  const Allocator registered{
      Memory::registered,
      [](Block& b) { return cudaHostRegister(b.address, b.bytes, cudaHostRegisterDefault); },
      [](Block& b) { return cudaHostUnregister(b.address); }};
  const Allocator pool{Memory::device, from_pool, to_pool, 0};
  const Allocator retaining_pool{Memory::device, from_pool, to_pool, UINT64_MAX};
  const Allocator pool_then_free{Memory::device, from_pool, free_device, 0};

  using enum Documented;
  using enum Subject;
  return {entry("cudaMalloc", "", device, take, unstated),
          entry("cudaFree", "", device, give_back, may_wait),
          entry("cudaMallocManaged", "", managed, take, unstated),
          entry("cudaFree", "managed", managed, give_back, may_wait),
          entry("cudaMallocHost", "", pinned, take, unstated),
          entry("cudaHostAlloc", "", portable, take, unstated),
          entry("cudaFreeHost", "", pinned, give_back, unstated),
          entry("cudaHostRegister", "", registered, take, unstated),
          entry("cudaHostUnregister", "", registered, give_back, unstated),
          entry("cudaMallocAsync", "", pool, take, async),
          entry("cudaFreeAsync", "", pool, give_back, async),
          entry("cudaMallocAsync", "retaining-pool", retaining_pool, take, async),
          entry("cudaFreeAsync", "retaining-pool", retaining_pool, give_back, async),
          entry("cudaFree", "pool", pool_then_free, give_back, async)};
}

}  // namespace stallmap
