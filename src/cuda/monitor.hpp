#pragma once

#include <optional>

#include "host/activity.hpp"
#include "support/json.hpp"

namespace stallmap {

/// What NVML says of a GPU, as Platform::monitor describes; null for whatever it does not say. It
/// only reads.
Json monitor(const GpuAddress& gpu);

/// As Platform::read_activity describes. Empty where NVML does not say.
Activity read_activity(const GpuAddress& gpu);

/// As Platform::read_usage describes.
std::optional<Usage> read_usage(const GpuAddress& gpu);

}  // namespace stallmap
