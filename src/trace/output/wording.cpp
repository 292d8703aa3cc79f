#include "trace/output/wording.hpp"

#include <fmt/format.h>

namespace stallmap::trace {
namespace {

std::string scaled(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
  return value >= 100 ? fmt::format("{:.0f} {}", value, *unit)
                      : fmt::format("{:.3g} {}", value, *unit);
}

}  // namespace

std::string format_time(double nanoseconds) {
  return scaled(nanoseconds / 1e3, 1000, {"us", "ms", "s"});
}

std::string format_bytes(std::uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string counted(std::uint64_t count, std::string_view noun) {
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string leaders(const Tally& tally) {
  constexpr std::size_t kMostShown = 3;
  const auto entries = tally.ranked();
  if (entries.size() == 1) return entries.front().first;
  Strings parts;
  for (const auto& [name, time] : entries) {
    if (parts.size() == kMostShown) {
      parts.push_back(fmt::format("{} more", entries.size() - kMostShown));
      break;
    }
    parts.push_back(fmt::format("{} ({})", name, format_time(time)));
  }
  return join(parts, ", ");
}

}  // namespace stallmap::trace
