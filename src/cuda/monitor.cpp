#include "cuda/monitor.hpp"

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>

namespace stallmap {
namespace {

// NVML is loaded by name: machines without a driver lack the library, and some toolkits its header.
constexpr int kSuccess = 0;
constexpr int kNotFound = 6;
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

// Being idle holds nothing back, and the other bits are settings that hold for a whole run.
std::optional<Strings> throttling(Device device) {
  static const std::map<unsigned, std::string> names = {{0x04, "power-cap"},
                                                        {0x08, "hardware-slowdown"},
                                                        {0x20, "software-thermal"},
                                                        {0x40, "hardware-thermal"},
                                                        {0x80, "power-brake"}};
  std::uint64_t bits = 0;
  if (nvml("nvmlDeviceGetCurrentClocksThrottleReasons", device, &bits) != kSuccess) return {};
  Strings reasons;
  for (const auto& [bit, name] : names) {
    if ((bits & bit) != 0) reasons.push_back(name);
  }
  return reasons;
}

std::optional<std::vector<unsigned>> processes(Device device) {
  struct Process {
    unsigned pid;
    std::uint64_t memory;
    unsigned gpu_instance, compute_instance;
  };
  std::vector<Process> listed(1024);
  auto count = static_cast<unsigned>(listed.size());
  if (nvml("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, listed.data()) != kSuccess) {
    return {};
  }
  std::vector<unsigned> pids;
  for (unsigned i = 0; i < count; ++i) pids.push_back(listed[i].pid);
  return pids;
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

Device find_device(const std::string& pci_bus_id) {
  // Never shut down: while NVML is open the GPU stays initialized, and workers start sooner.
  [[maybe_unused]] static const int opened = nvml("nvmlInit_v2");
  Device device = nullptr;
  nvml("nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str(), &device);
  return device;
}

}  // namespace

Activity read_activity(const std::string& pci_bus_id) {
  Device device = find_device(pci_bus_id);
  return {throttling(device).value_or(Strings{}),
          processes(device).value_or(std::vector<unsigned>{})};
}

std::optional<Usage> read_usage(const std::string& pci_bus_id) {
  struct Sample {
    unsigned pid;
    std::uint64_t time_us;
    unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
  };
  // More than making a context reads as, and too little to move a median.
  constexpr unsigned kIdlePercent = 5;
  using namespace std::chrono;
  Device device = find_device(pci_bus_id);
  // NVML's samples can be a second apart.
  const auto since = system_clock::now().time_since_epoch() - milliseconds(1200);
  std::vector<Sample> samples(1024);
  auto count = static_cast<unsigned>(samples.size());
  const int result = nvml("nvmlDeviceGetProcessUtilization", device, samples.data(), &count,
                          static_cast<std::uint64_t>(duration_cast<microseconds>(since).count()));
  struct {
    unsigned gpu_percent, memory_percent;
  } whole{};
  if ((result != kSuccess && result != kNotFound) ||
      nvml("nvmlDeviceGetUtilizationRates", device, &whole) != kSuccess) {
    return {};
  }
  samples.resize(result == kSuccess ? count : 0);
  Usage usage{.in_use = whole.gpu_percent > kIdlePercent};
  for (const auto& sample : samples) {
    if (sample.sm_percent > kIdlePercent) usage.busy_processes.push_back(sample.pid);
  }
  return usage;
}

Json monitor(const std::string& pci_bus_id) {
  Device device = find_device(pci_bus_id);
  const auto reasons = throttling(device);
  const auto others = processes(device);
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
            {"throttling", reasons ? Json(*reasons) : Json()},
            {"other_processes", others ? Json(others->size()) : Json()}}},
          {"free_bytes", free_bytes(device)}};
}

}  // namespace stallmap
