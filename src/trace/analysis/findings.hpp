#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/statistics.hpp"
#include "support/text.hpp"
#include "trace/analysis/place.hpp"
#include "trace/analysis/stall.hpp"

namespace stallmap::trace {

/// Amounts by name.
struct Tally {
  std::map<std::string, double> amounts;

  /// The largest first.
  [[nodiscard]] std::vector<std::pair<std::string, double>> ranked() const;
};

/// Every stall of one call, at one place, for one reason. Times are nanoseconds.
struct StallSite {
  Cause cause = Cause::kUnexplained;
  Evidence evidence = Evidence::kNone;
  Place place;
  Memory source = Memory::kUnknown;
  Memory destination = Memory::kUnknown;
  std::uint64_t bytes = 0;
  Series durations;
  double lost = 0;
  double waiting = 0;
  double staging = 0;
  double transfer = 0;
  bool never_returned = false;
  Tally awaited;
  Tally holders;
  Tally ranges;

  [[nodiscard]] double rest() const { return lost - waiting - staging - transfer; }
};

/// The copies or memsets of one kind that one place made.
struct TransferSite {
  Place place;
  std::string what;
  Memory source = Memory::kUnknown;
  Memory destination = Memory::kUnknown;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  double gpu_time = 0;
};

struct LaunchSite {
  std::string kernel;
  Place place;
  std::uint64_t count = 0;
};

struct ManagedTraffic {
  ManagedKind kind = ManagedKind::kCpuFault;
  std::string during;  // the kernel that was running, if known
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  double time = 0;
};

struct Findings {
  Strings command;
  bool light = false;
  bool partial = false;
  bool damaged = false;  // its files are not as they were written
  std::string wanted_kernel;
  Strings notes;
  std::uint64_t processes = 0;
  std::uint64_t calls = 0;
  std::uint64_t records = 0;
  std::uint64_t dropped = 0;
  double recorded_time = 0;
  double minor_time = 0;  // lost at sites too small to list
  Tally set_up;           // by call
  // Each is ranked.
  std::vector<StallSite> stalls;
  std::vector<TransferSite> transfers;
  std::vector<LaunchSite> launches;
  std::vector<ManagedTraffic> managed;
};

std::string_view name_of(Cause cause);
std::string_view name_of(Evidence evidence);
std::string_view name_of(Memory memory);
std::string_view name_of(ManagedKind kind);

/// A kernel's short name, or `copy pinned to device`.
std::string describe(const Process& process, const WorkRecord& work);

}  // namespace stallmap::trace
