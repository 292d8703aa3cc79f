#pragma once

#include <iosfwd>
#include <vector>

#include "trace/findings/findings.hpp"

namespace stallmap::trace {

inline constexpr const char* kTimelineFile = "timeline.json";

/// Writes Chrome's trace-event JSON, which Perfetto opens: a track for each thread and stream, and
/// an arrow from each stalled call to what it waited for.
class Timeline {
 public:
  explicit Timeline(std::ostream& out);

  /// Shows the stalls with what they waited for, and the `most_others` longest calls and as many
  /// pieces of work besides, below a track that marks the period. Returns how many were left out.
  std::size_t add(const Process& process, const Symbols& symbols,
                  const std::vector<RatedStall>& stalls, std::size_t most_others,
                  const Period& period = {});
  /// A marker that holds the sentences of the terminal.
  void add_story(const Findings& findings);
  void finish();

 private:
  class ProcessWriter;

  std::ostream& out_;
  std::uint32_t processes_ = 0;
  std::uint64_t events_ = 0;
  std::map<std::string, Nanoseconds> wall_clocks_;  // by host
  double start_ = 0;
  Nanoseconds first_wall_clock_ = 0;
};

}  // namespace stallmap::trace
