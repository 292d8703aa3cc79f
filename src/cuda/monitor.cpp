#include "cuda/monitor.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>

namespace stallmap {
namespace {

// NVML is loaded by name: machines without a driver lack the library, and some toolkits its header.
constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr int kMissing = -1;
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kDieSensor = 0;

using Device = void*;

template <class... Arguments>
int nvml(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                             : kMissing;
}

template <class... Arguments>
Json number(const char* name, Arguments... arguments) {
  unsigned value = 0;
  return nvml(name, arguments..., &value) == kSuccess ? Json(value) : Json();
}

Json throttling(Device device) {
  constexpr std::array kReasons = {
      "idle",          "application-clocks", "power-cap",        "hardware-slowdown",
      "sync-boost",    "software-thermal",   "hardware-thermal", "power-brake",
      "display-clocks"};
  std::uint64_t bits = 0;
  if (nvml("nvmlDeviceGetCurrentClocksThrottleReasons", device, &bits) != kSuccess) return {};
  Json reasons = Json::array();
  // Being idle holds nothing back.
  for (std::size_t bit = 1; bit < kReasons.size(); ++bit) {
    if ((bits >> bit & 1U) != 0) reasons.push_back(kReasons[bit]);
  }
  return reasons;
}

Json other_processes(Device device) {
  unsigned count = 0;
  const int result =
      nvml("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, static_cast<void*>(nullptr));
  return result == kSuccess || result == kInsufficientSize ? Json(count) : Json();
}

Json mig(Device device) {
  unsigned current = 0;
  unsigned pending = 0;
  return nvml("nvmlDeviceGetMigMode", device, &current, &pending) == kSuccess ? Json(current != 0)
                                                                              : Json();
}

Json confidential() {
  struct {
    unsigned environment, enabled, developer_mode;
  } state{};
  return nvml("nvmlSystemGetConfComputeState", &state) == kSuccess ? Json(state.enabled != 0)
                                                                   : Json();
}

Json free_bytes(Device device) {
  struct {
    std::uint64_t total, free, used;
  } memory{};
  // Under MIG this would describe the whole card and not the slice that CUDA sees.
  const bool known =
      mig(device) != true && nvml("nvmlDeviceGetMemoryInfo", device, &memory) == kSuccess;
  return known ? Json(memory.free) : Json();
}

Json kernel_mode_version() {
  std::array<char, 96> text{};
  const int result = nvml("nvmlSystemGetDriverVersion", text.data(), unsigned{text.size()});
  return result == kSuccess ? Json(text.data()) : Json();
}

}  // namespace

Json monitor(const std::string& pci_bus_id) {
  // Never shut down: while NVML is open the GPU stays initialized, and workers start sooner.
  nvml("nvmlInit_v2");
  Device device = nullptr;
  nvml("nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str(), &device);
  return {{"gpu", {{"mig", mig(device)}, {"confidential", confidential()}}},
          {"driver", {{"kernel_mode", kernel_mode_version()}}},
          {"pcie",
           {{"generation", number("nvmlDeviceGetCurrPcieLinkGeneration", device)},
            {"width", number("nvmlDeviceGetCurrPcieLinkWidth", device)},
            {"max_generation", number("nvmlDeviceGetMaxPcieLinkGeneration", device)},
            {"max_width", number("nvmlDeviceGetMaxPcieLinkWidth", device)}}},
          {"state",
           {{"sm_mhz", number("nvmlDeviceGetClockInfo", device, kSmClock)},
            {"memory_mhz", number("nvmlDeviceGetClockInfo", device, kMemoryClock)},
            {"temperature_c", number("nvmlDeviceGetTemperature", device, kDieSensor)},
            {"throttling", throttling(device)},
            {"other_processes", other_processes(device)}}},
          {"free_bytes", free_bytes(device)}};
}

}  // namespace stallmap
