#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace stallmap {

/// Bytes by memory kind, as the `src` axis names them.
using Footprint = std::map<std::string, std::size_t>;

/// A worker keeps its buffers between cases, so it needs the most that any case needs of each kind.
void widen(Footprint& footprint, const Footprint& other);

/// Throws UsageError if `family` would not fit, or would take over half the card as managed memory.
void require_room(const std::string& family, const Footprint& footprint, std::size_t device_free,
                  std::size_t host_free);

}  // namespace stallmap
