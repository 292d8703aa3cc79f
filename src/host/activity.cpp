#include "host/activity.hpp"

#include <map>
#include <string>

namespace stallmap {
namespace {

constexpr std::uint64_t kIdle = 0x01;
// P0 to P3 are for work. P5 and up are what a card drops to without any.
constexpr unsigned kFirstRestingState = 5;

// Consumer cards at rest can report the cap, with or without the idle bit.
bool only_resting(std::uint64_t bits, const PowerState& power) {
  const bool resting = (bits & kIdle) != 0 || power.performance_state >= kFirstRestingState;
  const bool near_limit = power.limit_mw > 0 && power.draw_mw > power.limit_mw / 2;
  return resting && !near_limit;
}

}  // namespace

Strings throttling_reasons(std::uint64_t bits, const PowerState& power) {
  // Being idle holds nothing back, and the other bits are settings that hold for a whole run.
  static const std::map<std::uint64_t, std::string> names = {{kPowerCap, "power-cap"},
                                                             {0x08, "hardware-slowdown"},
                                                             {0x20, "software-thermal"},
                                                             {0x40, "hardware-thermal"},
                                                             {0x80, "power-brake"}};
  if (only_resting(bits, power)) bits &= ~kPowerCap;
  Strings reasons;
  for (const auto& [bit, name] : names) {
    if ((bits & bit) != 0) reasons.push_back(name);
  }
  return reasons;
}

}  // namespace stallmap
