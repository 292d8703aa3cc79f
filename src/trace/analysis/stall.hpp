#pragma once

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
  kUnexplained,
};

enum class Evidence : std::uint8_t { kRecorded, kInferred, kNone };

/// Why one call held its thread, and where the time went.
struct Stall {
  Cause cause = Cause::kUnexplained;
  Evidence evidence = Evidence::kNone;
  Nanoseconds lost = 0;
  Nanoseconds waiting = 0;
  Nanoseconds staging = 0;
  Nanoseconds transfer = 0;
  const WorkRecord* awaited = nullptr;
  const CallRecord* holder = nullptr;  // the other thread's call
  const CallRecord* call = nullptr;

  [[nodiscard]] Nanoseconds rest() const { return lost - waiting - staging - transfer; }
  [[nodiscard]] bool is_mostly(Nanoseconds part) const { return 2 * part >= lost; }
};

}  // namespace stallmap::trace
