#include "host/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

// What a worker's context and small buffers take on either side.
constexpr std::size_t kWorkerOverhead = 600 * MiB;

}  // namespace

void widen(Footprint& footprint, const Footprint& other) {
  for (const auto& [buffer, bytes] : other) footprint[buffer] = std::max(footprint[buffer], bytes);
}

std::size_t total_of(const Footprint& footprint, const std::string& kind) {
  std::size_t total = 0;
  for (const auto& [buffer, bytes] : footprint) total += buffer.first == kind ? bytes : 0;
  return total;
}

void require_room(const std::string& family, const Footprint& footprint, std::size_t device_free,
                  std::size_t host_free) {
  const std::size_t managed = total_of(footprint, "managed");
  const std::size_t device = kWorkerOverhead + total_of(footprint, "device") + managed;
  std::size_t host = kWorkerOverhead;
  for (const auto& [buffer, bytes] : footprint) host += buffer.first != "device" ? bytes : 0;
  const auto require = [&](std::size_t needed, std::size_t room, const char* what, const char* of) {
    if (needed <= room) return;
    throw UsageError(fmt::format(
        "{} will not fit: it needs {} MiB of {} memory, and {} is {} MiB. Ask for smaller sizes "
        "with --set bytes=...",
        family, round_up(needed, MiB) / MiB, what, of, room / MiB));
  };
  require(managed, device_free / 2, "managed", "the limit, half of what the GPU has free,");
  require(device, device_free, "GPU", "what is free");
  require(host, host_free, "host", "what is available");
}

}  // namespace stallmap
