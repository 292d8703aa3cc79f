#include "calls/entry.hpp"
#include "kernels/symbol.hpp"

// The driver's allocators, the runtime's pitched ones, and questions about an allocation.
namespace stallmap {
namespace {

// Smaller allocations are cut from blocks that the driver already has.
constexpr std::size_t kBytes = 4 * MiB;
constexpr std::size_t kSide = 2048;

struct Block : Scene {
  using Scene::Scene;
  void clear();

  CUdeviceptr device = 0;
  void* pinned = nullptr;
  void* registered = nullptr;
  void* pages = site.rig.buffer(Memory::pageable, 2 * site.lane, kBytes).data;
  /// For answers that nothing reads.
  void* address = nullptr;
  std::size_t size = 0;
};

void allocate(Block& b) { check(CU(cuMemAlloc)(&b.device, kBytes)); }
void free_device(Block& b) { check(CU(cuMemFree)(take(b.device))); }
void allocate_pinned(Block& b) { check(CU(cuMemAllocHost)(&b.pinned, kBytes)); }
void free_pinned(Block& b) { check(CU(cuMemFreeHost)(take(b.pinned))); }
void unregister(Block& b) { check(CU(cuMemHostUnregister)(take(b.registered))); }

void allocate_managed(Block& b) {
  check(CU(cuMemAllocManaged)(&b.device, kBytes, CU_MEM_ATTACH_GLOBAL));
}

void require_registration(Block& /*block*/) {
  require_attribute(cudaDevAttrHostRegisterSupported, "support for cudaHostRegister");
}

void register_pages(Block& b) {
  check(CU(cuMemHostRegister)(b.pages, kBytes, 0));
  b.registered = b.pages;
}

void Block::clear() {
  if (device != 0) free_device(*this);
  if (pinned != nullptr) free_pinned(*this);
  if (registered != nullptr) unregister(*this);
}

void allocate_pitched(Block& b) {
  check(cudaMallocPitch(&b.address, &b.size, kSide, kSide));
  b.device = device_pointer(b.address);
}

void allocate_volume(Block& b) {
  cudaPitchedPtr volume{};
  check(cudaMalloc3D(&volume, {kSide, kSide / 2, 2}));
  b.device = device_pointer(volume.ptr);
}

void ask_attributes(Block& b) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_RANGE_SIZE;
  void* answer = &b.size;
  check(CU(cuPointerGetAttributes)(1, &attribute, &answer, b.device));
}

void synchronize_memory_operations(Block& b) {
  const unsigned yes = 1;
  check(CU(cuPointerSetAttribute)(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, b.device));
}

}  // namespace

Calls more_allocation_calls() {
  using enum Documented;
  using B = Block;
  return {plain("cudaMallocPitch", steps<B>(allocate_pitched)),
          plain("cudaMalloc3D", steps<B>(allocate_volume)),
          plain("cudaFree/null", steps<B>([](B&) { check(cudaFree(nullptr)); })).says(may_wait),
          plain("cudaGetSymbolAddress/loaded",
                steps<B>([](B& b) { check(cudaGetSymbolAddress(&b.address, kernels::symbol())); })),
          plain("cudaGetSymbolSize/loaded",
                steps<B>([](B& b) { check(cudaGetSymbolSize(&b.size, kernels::symbol())); })),
          plain("cudaHostGetDevicePointer",
                steps<B>(allocate_pinned,
                         [](B& b) { check(cudaHostGetDevicePointer(&b.address, b.pinned, 0)); })),
          plain("cuMemAlloc", steps<B>(allocate)),
          plain("cuMemAllocPitch", steps<B>([](B& b) {
                  check(CU(cuMemAllocPitch)(&b.device, &b.size, kSide, kSide, 4));
                })),
          plain("cuMemAllocManaged", steps<B>(allocate_managed)),
          plain("cuMemFree", steps<B>(allocate, free_device)).says(may_wait),
          plain("cuMemFree/managed", steps<B>(allocate_managed, free_device)).says(may_wait),
          plain("cuMemAllocHost", steps<B>(allocate_pinned)),
          plain("cuMemHostAlloc", steps<B>([](B& b) {
                  check(CU(cuMemHostAlloc)(&b.pinned, kBytes, CU_MEMHOSTALLOC_PORTABLE));
                })),
          plain("cuMemFreeHost", steps<B>(allocate_pinned, free_pinned)),
          plain("cuMemHostRegister", steps<B>(require_registration, register_pages)),
          plain("cuMemHostUnregister",
                steps<B>(all_of<require_registration, register_pages>, unregister)),
          plain("cuMemGetInfo", steps<B>([](B& b) {
                  std::size_t total = 0;
                  check(CU(cuMemGetInfo)(&b.size, &total));
                })),
          plain("cuPointerGetAttribute", steps<B>(allocate,
                                                  [](B& b) {
                                                    check(CU(cuPointerGetAttribute)(
                                                        &b.size, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                                        b.device));
                                                  })),
          plain("cuPointerGetAttributes", steps<B>(allocate, ask_attributes)),
          plain("cuPointerSetAttribute", steps<B>(allocate, synchronize_memory_operations))
              .says(may_wait)};
}

}  // namespace stallmap
