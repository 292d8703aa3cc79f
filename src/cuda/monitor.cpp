#include "cuda/monitor.hpp"

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/file.hpp"
#include "support/size.hpp"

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

PowerState power_state(Device device) {
  constexpr unsigned kUnknownState = 32;
  PowerState power;
  nvml("nvmlDeviceGetPerformanceState", device, &power.performance_state);
  if (power.performance_state == kUnknownState) power.performance_state = 0;
  nvml("nvmlDeviceGetPowerUsage", device, &power.draw_mw);
  nvml("nvmlDeviceGetEnforcedPowerLimit", device, &power.limit_mw);
  return power;
}

std::optional<Strings> throttling(Device device) {
  std::uint64_t bits = 0;
  if (nvml("nvmlDeviceGetCurrentClocksThrottleReasons", device, &bits) != kSuccess) return {};
  return throttling_reasons(bits, (bits & kPowerCap) != 0 ? power_state(device) : PowerState{});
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
  return nvml("nvmlDeviceGetMemoryInfo", device, &memory) == kSuccess ? Json(memory.free) : Json();
}

// NVML's most is that of the card and its slot together.
Json card_width(const std::string& pci_bus_id) {
  constexpr std::size_t kWidest = 32;  // An unknown width reads as 0, 63 or 255.
  const auto lanes = parse_count(
      trim(read_text("/sys/bus/pci/devices/" + lower_case(pci_bus_id) + "/max_link_width")));
  return lanes && *lanes > 0 && *lanes <= kWidest ? Json(*lanes) : Json();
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

// What holds our processes and memory. Under MIG the card's handle would add up all its parts.
Device own_part(const GpuAddress& gpu, Device card) {
  if (!gpu.uuid.starts_with("MIG-")) return card;
  Device part = nullptr;
  nvml("nvmlDeviceGetHandleByUUID", gpu.uuid.c_str(), &part);
  return part;
}

}  // namespace

Activity read_activity(const GpuAddress& gpu) {
  Device device = find_device(gpu.pci_bus_id);
  return {throttling(device).value_or(Strings{}),
          processes(own_part(gpu, device)).value_or(std::vector<unsigned>{})};
}

std::optional<Usage> read_usage(const GpuAddress& gpu) {
  struct Sample {
    unsigned pid;
    std::uint64_t time_us;
    unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
  };
  // More than making a context reads as, and too little to move a median.
  constexpr unsigned kIdlePercent = 5;
  using namespace std::chrono;
  Device device = find_device(gpu.pci_bus_id);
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

Json monitor(const GpuAddress& gpu) {
  Device device = find_device(gpu.pci_bus_id);
  const auto reasons = throttling(device);
  Device part = own_part(gpu, device);
  const auto others = processes(part);
  const bool whole_of_a_split_card = part == device && mig(device) == true;
  return {{"gpu", {{"mig", mig(device)}, {"confidential", confidential()}}},
          {"driver", {{"kernel_mode", kernel_mode_version()}}},
          {"pcie",
           {{"generation", number("nvmlDeviceGetCurrPcieLinkGeneration", device)},
            {"width", number("nvmlDeviceGetCurrPcieLinkWidth", device)},
            {"max_generation", number("nvmlDeviceGetMaxPcieLinkGeneration", device)},
            {"max_width", number("nvmlDeviceGetMaxPcieLinkWidth", device)},
            {"card_generation", number("nvmlDeviceGetGpuMaxPcieLinkGeneration", device)},
            {"card_width", card_width(gpu.pci_bus_id)}}},
          {"state",
           {{"sm_mhz", number("nvmlDeviceGetClockInfo", device, kSmClock)},
            {"memory_mhz", number("nvmlDeviceGetClockInfo", device, kMemoryClock)},
            {"temperature_c", number("nvmlDeviceGetTemperature", device, kDieSensor)},
            {"throttling", reasons ? Json(*reasons) : Json()},
            {"other_processes", others ? Json(others->size()) : Json()}}},
          {"free_bytes", whole_of_a_split_card ? Json() : free_bytes(part)}};
}

}  // namespace stallmap
