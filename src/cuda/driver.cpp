#include "cuda/driver.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>

#include "cuda/check.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace stallmap {
namespace {

constexpr std::array kLacks = {CUDA_ERROR_NOT_SUPPORTED, CUDA_ERROR_UNSUPPORTED_LIMIT,
                               CUDA_ERROR_NO_BINARY_FOR_GPU, CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                               CUDA_ERROR_DEVICE_UNAVAILABLE};

// The runtime's own lookup takes a version only from CUDA 12.5, so it is asked for the driver's.
PFN_cuGetProcAddress_v12000 find_lookup() {
  void* found = nullptr;
  cudaDriverEntryPointQueryResult status{};
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion("cuGetProcAddress", &found, kDriverBaseline,
                                         cudaEnableLegacyStream, &status));
#else
  check(cudaGetDriverEntryPoint("cuGetProcAddress", &found, cudaEnableLegacyStream, &status));
#endif
  if (found == nullptr) throw Unsupported("this driver has no cuGetProcAddress");
  return reinterpret_cast<PFN_cuGetProcAddress_v12000>(found);
}

}  // namespace

void* find_driver_function(const char* name, int version, bool per_thread) {
  static const auto lookup = find_lookup();
  const int driver = driver_api_version();
  void* found = nullptr;
  CUdriverProcAddressQueryResult status{};
  const bool exists =
      version <= driver && lookup(name, &found, std::max(version, kDriverBaseline),
                                  per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                             : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                                  &status) == CUDA_SUCCESS;
  if (!exists || found == nullptr) throw Unsupported(std::string("this driver has no ") + name);
  return found;
}

void throw_driver_error(CUresult error, const char* file, int line) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  CU(cuGetErrorName)(error, &name);
  CU(cuGetErrorString)(error, &meaning);
  const std::string message = (name != nullptr ? name : "error " + std::to_string(error)) + " at " +
                              std::filesystem::path(file).filename().string() + ":" +
                              std::to_string(line) + ": " +
                              (meaning != nullptr ? meaning : "unknown to the driver");
  if (contains(kLacks, error)) throw Unsupported(message);
  throw std::runtime_error(message);
}

CUdevice driver_device() {
  CUdevice device = 0;
  check(CU(cuDeviceGet)(&device, 0));
  return device;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check(CU(cuCtxGetCurrent)(&context));
  return context;
}

void require_attribute(CUdevice_attribute attribute, const char* feature) {
  int value = 0;
  check(CU(cuDeviceGetAttribute)(&value, attribute, driver_device()));
  if (value == 0) throw Unsupported(std::string("this GPU has no ") + feature);
}

}  // namespace stallmap
