#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

// The driver API without linking to the driver, so that the program starts where there is none:
//
//   check(CU(cuMemAlloc)(&address, bytes));
//
// A function is looked up at its first use, and throws Unsupported if the driver lacks it.
namespace stallmap {

/// Lookups ask for the functions as they were in CUDA 12.0, unless they came later.
constexpr int kDriverBaseline = 12000;

void* find_driver_function(const char* name, int version, bool per_thread);

[[noreturn]] void throw_driver_error(CUresult error, const char* file, int line);

/// Throws Unsupported for what the GPU or driver lacks, and std::runtime_error for other errors.
inline void check(CUresult error, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  if (error != CUDA_SUCCESS) throw_driver_error(error, file, line);
}

/// For the answer of a stream or event query.
inline bool finished(CUresult answer, const char* file = __builtin_FILE(),
                     int line = __builtin_LINE()) {
  if (answer == CUDA_ERROR_NOT_READY) return false;
  check(answer, file, line);
  return true;
}

inline CUdeviceptr device_pointer(const void* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

inline void* plain_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

CUdevice driver_device();
CUcontext current_context();

/// For the attributes that the runtime does not name.
void require_attribute(CUdevice_attribute attribute, const char* feature);

}  // namespace stallmap

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STALLMAP_DRIVER_FUNCTION(type, text, version, per_thread)                           \
  ([] {                                                                                     \
    static void* const found = ::stallmap::find_driver_function(text, version, per_thread); \
    return reinterpret_cast<type>(found);                                                   \
  }())

/// For a function whose signature has not changed since CUDA 12.0. A test checks that.
#define CU(name) STALLMAP_DRIVER_FUNCTION(decltype(&name), #name, 0, false)

/// For the others: the function as that version of CUDA introduced it.
#define CU_OF(name, version) \
  STALLMAP_DRIVER_FUNCTION(PFN_##name##_v##version, #name, version, false)

/// For a function that queues work but takes no stream: its form for that default stream.
#define CU_ON(stream, name)                                                                    \
  ((stream) == cudaStreamPerThread ? STALLMAP_DRIVER_FUNCTION(decltype(&name), #name, 0, true) \
                                   : STALLMAP_DRIVER_FUNCTION(decltype(&name), #name, 0, false))
// NOLINTEND(bugprone-macro-parentheses)
