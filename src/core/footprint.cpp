#include "core/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/errors.hpp"
#include "core/size.hpp"

namespace stallmap {
namespace {

// What a worker's context and small buffers take on either side.
constexpr std::size_t kWorkerOverhead = 600 * MiB;

}  // namespace

void widen(Footprint& footprint, const Footprint& other) {
  for (const auto& [kind, bytes] : other) footprint[kind] = std::max(footprint[kind], bytes);
}

void require_room(const std::string& family, const Footprint& footprint, std::size_t device_free,
                  std::size_t host_free) {
  std::size_t device = kWorkerOverhead;
  std::size_t host = kWorkerOverhead;
  std::size_t managed = 0;
  for (const auto& [kind, bytes] : footprint) {
    if (kind == "managed") managed = bytes;
    if (kind == "managed" || kind == "device") device += bytes;
    if (kind != "device") host += bytes;
  }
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
