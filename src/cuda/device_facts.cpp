#include "cuda/device_facts.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "cuda/check.hpp"
#include "cuda/driver.hpp"
#include "support/errors.hpp"

namespace stallmap {
namespace {

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

[[noreturn]] void refuse(const std::string& cause) {
  throw UsageError(cause +
                   "\nTo see a report without measuring, render the committed reference runs from "
                   "the checkout:\n  cmake --build build --target reference-report");
}

[[noreturn]] void explain_no_gpu(cudaError_t error) {
  const int driver = driver_api_version();
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::string cause = fmt::format("CUDA cannot start: {}.", cudaGetErrorString(error));
  if (error == cudaErrorInsufficientDriver) {
    cause = driver == 0 ? "No NVIDIA driver: libcuda.so.1 cannot be loaded."
                        : fmt::format("The driver offers CUDA {}, too old for this CUDA {} build.",
                                      version_text(driver), version_text(CUDART_VERSION));
  } else if (error == cudaErrorNoDevice) {
    cause = "No GPU: the driver sees none" +
            (visible != nullptr ? fmt::format(" under CUDA_VISIBLE_DEVICES='{}'.", visible) : ".");
  }
  refuse(cause);
}

std::filesystem::path loaded_driver() {
  link_map* library = nullptr;
  void* handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0) {
    throw UsageError("Cannot tell which libcuda.so.1 is loaded.");
  }
  return std::filesystem::canonical(library->l_name);
}

std::string uuid_text(std::string text, const cudaUUID_t& uuid) {
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

// A MIG instance is named as "NVIDIA A100-SXM4-40GB MIG 1g.5gb". Only this version of the driver's
// call is documented to give the instance's UUID and not the card's.
std::string uuid_of(int device, const cudaDeviceProp& properties) {
  if (std::string_view(properties.name).find(" MIG ") != std::string_view::npos) {
    CUdevice handle = 0;
    CUuuid uuid{};
    if (CU(cuDeviceGet)(&handle, device) == CUDA_SUCCESS &&
        CU_OF(cuDeviceGetUuid, 11040)(&uuid, handle) == CUDA_SUCCESS) {
      return uuid_text("MIG", uuid);
    }
  }
  return uuid_text("GPU", properties.uuid);
}

Json describe_gpu(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  std::array<char, 32> bus_id{};
  check(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), device));
  int mode = 0;
  check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, device));
  int mps = 0;
  const bool know_mps = cudaDeviceGetAttribute(&mps, cudaDevAttrMpsEnabled, device) == cudaSuccess;
  constexpr std::array kModes = {"default", "exclusive-thread", "prohibited", "exclusive-process"};
  return {{"name", properties.name},
          {"uuid", uuid_of(device, properties)},
          {"index", device},
          {"pci_bus_id", bus_id.data()},
          {"compute_capability", fmt::format("{}.{}", properties.major, properties.minor)},
          {"memory_bytes", properties.totalGlobalMem},
          {"multiprocessors", properties.multiProcessorCount},
          {"copy_engines", properties.asyncEngineCount},
          {"compute_mode", kModes.at(static_cast<std::size_t>(mode))},
          {"mps", know_mps ? Json(mps != 0) : Json()}};
}

}  // namespace

Json device_facts(int device) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess)
    explain_no_gpu(error);
  if (device >= count) {
    refuse(fmt::format("There is no GPU {}: --device takes {} or all.", device,
                       count == 1 ? "0" : fmt::format("0 to {}", count - 1)));
  }
  const auto library = loaded_driver();
  return {{"gpu", describe_gpu(device)},
          {"driver", {{"cuda", version_text(driver_api_version())}}},
          {"runtime", version_text(CUDART_VERSION)},
          {"devices", count},
          {"library", library.string()}};
}

}  // namespace stallmap
