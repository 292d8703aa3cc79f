#include "support/stage.hpp"

#include <utility>

#include "support/clock.hpp"

namespace stallmap {
namespace {

struct Ledger {
  const char* current = nullptr;
  Stopwatch since_switch;
  StageSeconds seconds;

  // Gives the stage that was current.
  const char* switch_to(const char* stage) {
    const double spent = std::exchange(since_switch, {}).us() / 1e6;
    if (current != nullptr) seconds[current] += spent;
    return std::exchange(current, stage);
  }
};

thread_local Ledger ledger;

}  // namespace

Stage::Stage(const char* name) : outer_(ledger.switch_to(name)) {}

Stage::~Stage() { ledger.switch_to(outer_); }

StageSeconds take_stage_seconds() { return std::exchange(ledger.seconds, {}); }

}  // namespace stallmap
