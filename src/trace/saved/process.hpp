#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/format/names.hpp"
#include "trace/format/records.hpp"

namespace stallmap::trace {

struct Function {
  std::string name = "unknown call";
  CallKind kind = CallKind::kOther;
};

struct Origin {
  ContentId range = 0;
  ContentId kernel = 0;
  std::vector<RawFrame> frames;
};

/// Everything that one process recorded.
struct Process {
  std::uint32_t format = 0;
  std::uint32_t pid = 0;
  std::string invocation;
  std::string host;
  std::string program;
  std::string problem;
  bool light = false;
  bool finished = false;
  bool damaged = false;
  bool may_be_cut = false;  // format 1 cannot always tell
  Nanoseconds started = 0;
  Nanoseconds ended = 0;  // the last sign of life
  std::uint64_t dropped = 0;
  std::uint64_t records = 0;
  std::uint64_t checksum = 0;
  Nanoseconds wall_clock = 0;        // added to a time, it gives the date
  Nanoseconds clock_correction = 0;  // the most that align_clocks moved a GPU time
  Nanoseconds clock_conflict = 0;    // the most by which it could not make them agree

  std::size_t sleeps_among_calls = 0;
  WindowRecord window{};
  Nanoseconds window_cut = 0;  // from its end, because the work queued there has no times

  std::unordered_map<ContentId, std::string> texts;
  std::unordered_map<std::uint32_t, Function> functions;
  std::unordered_map<ContentId, Origin> origins;
  std::unordered_map<std::uint32_t, StreamRecord> streams;
  std::unordered_map<std::uint32_t, DeviceRecord> devices;
  std::unordered_map<std::uint32_t, std::uint64_t> call_counts;  // by function, recorded or not
  std::vector<CallRecord> calls;          // by correlation, which is the order of entry
  std::vector<WorkRecord> work;           // by end, so unfinished work comes first
  std::vector<OverheadRecord> overheads;  // by correlation
  std::vector<ManagedRecord> managed;     // by end
  std::vector<SleepRecord> sleeps;
  std::vector<BatchRecord> batches;
  std::vector<ContentId> notes;

  /// Lookups give an empty value for what was not recorded.
  [[nodiscard]] const std::string& text(ContentId id) const;
  [[nodiscard]] const Function& function(const CallRecord& call) const;
  [[nodiscard]] const Origin& origin(ContentId id) const;
  [[nodiscard]] StreamFlags stream_flags(std::uint32_t stream) const;
  [[nodiscard]] const CallRecord* call(std::uint32_t correlation) const;
  /// A call that never returned lasted until the process was last seen.
  [[nodiscard]] Nanoseconds end_of(const CallRecord& call) const {
    return call.end == 0 ? ended : call.end;
  }

  [[nodiscard]] bool has_window() const { return window.state != WindowState::kNone; }
  /// Then the records are final, whatever became of the process.
  [[nodiscard]] bool has_closed_window() const {
    return window.state == WindowState::kClosed && finished;
  }

  /// Puts the records in the orders above, and sets `ended`.
  void arrange();
};

/// Drops the records at a live window's edges whose partners lie outside it.
void trim_to_window(Process& process);

enum class Reading { kEverything, kDefinitionsOnly, kHeaderOnly };

/// Keeps what precedes any damage. Throws UsageError for what is not records of a known format.
Process read_process(std::istream& input, Reading reading = Reading::kEverything);
Process read_process(const std::filesystem::path& file, Reading reading = Reading::kEverything);

/// The files in a folder that are named like records, by name. Throws UsageError past the limit.
std::vector<std::filesystem::path> record_files(const std::filesystem::path& folder);

}  // namespace stallmap::trace
