#pragma once

#include <optional>
#include <string>

#include "host/activity.hpp"
#include "support/json.hpp"

namespace stallmap {

/// What NVML says of a GPU, as Platform::monitor describes; null for whatever it does not say. It
/// only reads.
Json monitor(const std::string& pci_bus_id);

/// As Platform::read_activity describes. Empty where NVML does not say.
Activity read_activity(const std::string& pci_bus_id);

/// As Platform::read_usage describes.
std::optional<Usage> read_usage(const std::string& pci_bus_id);

}  // namespace stallmap
