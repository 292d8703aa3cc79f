#pragma once

#include <optional>

#include "trace/format/records.hpp"

namespace stallmap::trace {

enum class Cause : std::uint8_t {
  kExplicitSynchronization,
  kSynchronousCopy,
  kPageableCopy,
  kMemoryRelease,
  kLegacyStream,
  kFullQueue,
  kLazyLoading,
  kOtherThread,
  kImplicitSynchronization,
  kPolling,
  kSleepForGpu,
  kSleepForInput,
  kHostFunction,
  kPoolTrimming,
  kFirstGraphLaunch,
  kUnexplained,
};

/// Whether the call waits by its nature, and not for a load, a queue or another thread.
constexpr bool is_own_wait(Cause cause) {
  return cause <= Cause::kLegacyStream || cause == Cause::kImplicitSynchronization;
}

enum class Evidence : std::uint8_t { kRecorded, kInferred, kNone };

/// Why one call held its thread, and where the time went.
struct Stall {
  Cause cause = Cause::kUnexplained;
  Evidence evidence = Evidence::kNone;
  Nanoseconds lost = 0;
  Nanoseconds waiting = 0;
  Nanoseconds staging = 0;
  Nanoseconds transfer = 0;
  Nanoseconds trimming = 0;  // of the rest, what a synchronization spent on shrinking a pool
  const WorkRecord* awaited = nullptr;
  const CallRecord* holder = nullptr;         // the other thread's call
  const CallRecord* host_function = nullptr;  // the call that queued it
  const CallRecord* call = nullptr;
  bool is_short = false;       // it had to wait, but too briefly to be a stall by its time alone
  std::uint32_t suspect = 0;   // see Prediction
  std::optional<double> gain;  // of its cure in this process, where that is predicted
  bool is_worth_curing = false;
  bool is_latent = false;

  [[nodiscard]] Nanoseconds rest() const { return lost - waiting - staging - transfer; }
  [[nodiscard]] bool is_mostly(Nanoseconds part) const { return 2 * part >= lost; }
};

}  // namespace stallmap::trace
