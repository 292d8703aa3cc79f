#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/text.hpp"

namespace stallmap {

/// Under MIG, the bus address is the whole card's, and the UUID, which starts with MIG-, our
/// part's.
struct GpuAddress {
  std::string pci_bus_id;
  std::string uuid;
};

/// What is happening on a GPU at one moment.
struct Activity {
  /// Why its clocks are being held down.
  Strings throttling;
  /// Those with a compute context, ours among them.
  std::vector<unsigned> processes;
};

/// NVML's bit for the software power cap.
constexpr std::uint64_t kPowerCap = 0x04;

/// Each is 0 where it is not known.
struct PowerState {
  unsigned performance_state = 0;
  unsigned draw_mw = 0;
  unsigned limit_mw = 0;
};

/// Those of NVML's reasons for low clocks that can hold work back.
Strings throttling_reasons(std::uint64_t bits, const PowerState& power);

/// Who has worked on a GPU lately.
struct Usage {
  /// The processes that have run kernels in about the last second.
  std::vector<unsigned> busy_processes;
  /// Whether it is at work now for anybody. Unlike the list, this shows copies too.
  bool in_use = false;
};

}  // namespace stallmap
