#pragma once

#include <string>

#include "core/activity.hpp"
#include "core/json.hpp"

namespace stallmap {

/// What NVML says of a GPU, as Platform::monitor describes; null for whatever it does not say. It
/// only reads.
Json monitor(const std::string& pci_bus_id);

/// As Platform::glance describes. Empty where NVML does not say.
Activity glance(const std::string& pci_bus_id);

}  // namespace stallmap
