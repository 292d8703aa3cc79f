#include "host/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/size.hpp"

namespace stallmap {
namespace {

// What a worker's context and small buffers take on either side.
constexpr std::size_t kWorkerOverhead = 600 * MiB;

struct Need {
  const char* memory;
  std::size_t bytes;
  const char* room_name;
  std::size_t room;
};

std::array<Need, 3> needs_of(const Footprint& footprint, std::size_t device_free,
                             std::size_t host_free) {
  const std::size_t managed = total_of(footprint, "managed");
  const std::size_t device = kWorkerOverhead + total_of(footprint, "device") + managed;
  std::size_t host = kWorkerOverhead;
  for (const auto& [buffer, bytes] : footprint) host += buffer.first != "device" ? bytes : 0;
  return {{{"managed", managed, "the limit, half of what the GPU has free,", device_free / 2},
           {"GPU", device, "what is free", device_free},
           {"host", host, "what is available", host_free}}};
}

}  // namespace

void widen(Footprint& footprint, const Footprint& other) {
  for (const auto& [buffer, bytes] : other) footprint[buffer] = std::max(footprint[buffer], bytes);
}

std::size_t total_of(const Footprint& footprint, const std::string& kind) {
  std::size_t total = 0;
  for (const auto& [buffer, bytes] : footprint) total += buffer.first == kind ? bytes : 0;
  return total;
}

std::optional<std::string> shortage(const Footprint& footprint, std::size_t device_free,
                                    std::size_t host_free) {
  for (const Need& need : needs_of(footprint, device_free, host_free)) {
    if (need.bytes <= need.room) continue;
    return fmt::format("it needs {} MiB of {} memory, and {} is {} MiB",
                       round_up(need.bytes, MiB) / MiB, need.memory, need.room_name,
                       need.room / MiB);
  }
  return {};
}

bool has_room(const Footprint& footprint, std::size_t device_free, std::size_t host_free) {
  return !shortage(footprint, device_free, host_free);
}

}  // namespace stallmap
