#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace stallmap {

/// Bytes by buffer: its memory kind, as the `src` axis names it, and which of that kind it is.
using Footprint = std::map<std::pair<std::string, std::size_t>, std::size_t>;

std::size_t total_of(const Footprint& footprint, const std::string& kind);

/// A worker keeps its buffers between cases, so it needs the most that any case needs of each.
void widen(Footprint& footprint, const Footprint& other);

/// Whether `require_room` would pass.
bool has_room(const Footprint& footprint, std::size_t device_free, std::size_t host_free);

/// Throws UsageError if `family` would not fit, or would take over half the card as managed memory.
void require_room(const std::string& family, const Footprint& footprint, std::size_t device_free,
                  std::size_t host_free);

}  // namespace stallmap
