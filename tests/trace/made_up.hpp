#pragma once

#include <string>

#include "trace/findings/analysis.hpp"
#include "trace/model/sleeps.hpp"
#include "trace/readers/manifest.hpp"

namespace stallmap::trace {

inline constexpr std::uint32_t kLegacy = 7;
inline constexpr std::uint32_t kBlocking = 13;
inline constexpr std::uint32_t kFirst = 14;   // non-blocking
inline constexpr std::uint32_t kSecond = 15;  // non-blocking

/// A process described by hand, in microseconds. Work belongs to the call added last.
class MadeUp {
 public:
  MadeUp() {
    process.pid = 42;
    process.program = "made-up";
    process.finished = true;
    process.facts = ~unsigned{kCallCountFacts};
    process.started = at(0);
    manifest.ending = Ending{};
    for (const auto& [stream, kind] : {std::pair{kLegacy, StreamFlags::kLegacy},
                                       {kBlocking, StreamFlags::kBlocking},
                                       {kFirst, StreamFlags::kNonBlocking},
                                       {kSecond, StreamFlags::kNonBlocking}}) {
      process.streams[stream] = {{}, stream, 1, kind};
    }
  }

  static Nanoseconds at(Nanoseconds microseconds) { return 1'000'000'000 + microseconds * 1000; }

  ContentId text(const std::string& text) {
    const ContentId id = std::hash<std::string>{}(text);
    process.texts[id] = text;
    return id;
  }

  CallRecord& call(const std::string& name, Nanoseconds start, Nanoseconds end,
                   std::uint32_t stream = kUnknownStream) {
    const auto function = static_cast<std::uint16_t>(text(name));
    if (!process.functions.contains(function)) process.functions[function] = {name};
    return process.calls.emplace_back(
        CallRecord{{}, 1, at(start), at(end), 0, ++correlation_, function, 0, 0, stream});
  }

  /// A launch of 5 us at `start`, whose kernel runs from `runs_from`, or else at once.
  void kernel(const std::string& name, std::uint32_t stream, Nanoseconds start, Nanoseconds end,
              Nanoseconds runs_from = 0) {
    call("cudaLaunchKernel", start, start + 5);
    runs(name, stream, std::max(start + 5, runs_from), end);
  }

  void runs(const std::string& name, std::uint32_t stream, Nanoseconds start, Nanoseconds end) {
    process.work.push_back({{}, correlation_, at(start), at(end), text(name), stream, 1});
  }

  void copies(Memory from, Memory to, std::uint64_t bytes, std::uint32_t stream, Nanoseconds start,
              Nanoseconds end) {
    process.work.push_back(
        {{}, correlation_, at(start), at(end), bytes, stream, 1, 0, WorkKind::kCopy, from, to});
  }

  void overhead(OverheadKind kind, Nanoseconds start, Nanoseconds end) {
    process.overheads.push_back(
        {.correlation = correlation_, .start = at(start), .end = at(end), .kind = kind});
  }

  Findings findings(const std::string& wanted_kernel = "", const Window& window = {}) {
    process.arrange();
    add_sleeps_to_calls(process);
    Analysis analysis(manifest, wanted_kernel, window);
    stalls = analysis.add(process, 100);
    return std::move(analysis).finish();
  }

  Process process;
  Manifest manifest;
  std::vector<RatedStall> stalls;

 private:
  std::uint32_t correlation_ = 0;
};

}  // namespace stallmap::trace
