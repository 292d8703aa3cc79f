#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

namespace stallmap {

/// Bytes by buffer: its memory kind, as the `src` axis names it, and which of that kind it is.
using Footprint = std::map<std::pair<std::string, std::size_t>, std::size_t>;

std::size_t total_of(const Footprint& footprint, const std::string& kind);

/// A worker keeps its buffers between cases, so it needs the most that any case needs of each.
void widen(Footprint& footprint, const Footprint& other);

/// Why a worker with these buffers would not fit, or would take over half the card as managed
/// memory. Nothing if it fits.
std::optional<std::string> shortage(const Footprint& footprint, std::size_t device_free,
                                    std::size_t host_free);

bool has_room(const Footprint& footprint, std::size_t device_free, std::size_t host_free);

}  // namespace stallmap
