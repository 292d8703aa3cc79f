// The tracer's rules must not contradict what the suite measured in its reference runs.
#include "made_up.hpp"
#include "shell.hpp"
#include "support/csv.hpp"

namespace stallmap::trace {
namespace {

using Row = std::map<std::string, std::string>;

/// The measured rows of a family, in all reference runs.
std::vector<Row> measured(const std::string& family) {
  std::vector<Row> rows;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(SOURCE_FOLDER "/results")) {
    if (entry.path().filename() != family + ".csv") continue;
    const Strings lines = split(content_of(entry.path()), '\n');
    const Strings columns = parse_csv_line(trim(lines.at(0)));
    for (const std::string& line : std::span(lines).subspan(1)) {
      const Strings cells = parse_csv_line(trim(line));
      Row row;
      for (std::size_t cell = 0; cell < std::min(cells.size(), columns.size()); ++cell)
        row[columns[cell]] = cells[cell];
      if (row["status"] == "ok") rows.push_back(std::move(row));
    }
  }
  return rows;
}

Memory memory_named(const std::string& name) {
  for (const Memory memory :
       {Memory::kPageable, Memory::kPinned, Memory::kDevice, Memory::kManaged}) {
    if (name == name_of(memory)) return memory;
  }
  return name == "registered" ? Memory::kPinned : Memory::kUnknown;
}

StreamFlags flags_named(const std::string& name) {
  if (name == "legacy") return StreamFlags::kLegacy;
  return name == "nonblocking" ? StreamFlags::kNonBlocking : StreamFlags::kBlocking;
}

TEST(Rules, EachCallWaitsForWhatTheSuiteMeasured) {
  std::vector<Row> rows = measured("blocking");
  ASSERT_GT(rows.size(), 1000U);
  for (Row& row : rows) {
    SCOPED_TRACE(row["case"]);
    const CallRule& rule = rule_for(row["call"]);
    CallOperands operands{memory_named(row["src"]), memory_named(row["dst"])};
    if (row["detail"] == "null") operands.freed = FreedMemory::kNothing;
    if (row["detail"] == "pool") operands.freed = FreedMemory::kFromPool;
    // The suite asks once, and the rule is for a loop of queries.
    const HostWait wait = is_query(row["call"]) ? HostWait::kNothing : host_wait(rule, operands);
    const bool own = row["waits_own"] == "true";
    const bool device = row["waits_nonblocking"] == "true";
    if (wait == HostWait::kDeviceAtTimes) {
      EXPECT_EQ(own, device);
      continue;
    }
    EXPECT_EQ(device, wait == HostWait::kDevice);
    if (wait != HostWait::kStagingSpace) {
      EXPECT_EQ(own, wait != HostWait::kNothing);
    }
    if (!own || device) continue;
    const StreamFlags stream = flags_named(row["stream"]);
    const bool follows_ties =
        rule.kind != CallKind::kStreamSynchronize || synchronizes_ties(stream);
    EXPECT_EQ(row["waits_blocking"] == "true",
              follows_ties && are_tied(stream, StreamFlags::kBlocking));
    // A small pageable upload is staged, and returns, while its copy waits for the legacy stream.
    if (stream != StreamFlags::kLegacy && operands.source != Memory::kPageable) {
      EXPECT_EQ(row["waits_legacy"] == "true",
                follows_ties && are_tied(stream, StreamFlags::kLegacy));
    }
  }
}

TEST(Rules, WhatTakesATurnInAStreamTiesOthersAsTheSuiteMeasured) {
  std::size_t ties = 0;
  for (Row& row : measured("ordering")) {
    const CallKind kind = call_kind(row["call"]);
    const bool takes_turn = is_launch(kind) || is_transfer(kind) || queues_marker(kind);
    if (!takes_turn || row["later_waits"].empty()) continue;
    const StreamFlags stream = flags_named(row["stream"]);
    const bool is_tied =
        are_tied(flags_named(row["held"]), stream) && are_tied(stream, flags_named(row["later"]));
    EXPECT_EQ(row["later_waits"] == "true", is_tied) << row["case"];
    ties += is_tied ? 1 : 0;
  }
  EXPECT_GT(ties, 50U);
}

TEST(Rules, PointOnlyAtFunctionsThatTheSuiteMeasures) {
  std::set<std::string> functions{""};
  for (Row& row : measured("blocking")) functions.insert(row["call"]);
  for (const CallRule& rule : call_rules()) {
    EXPECT_TRUE(functions.contains(std::string(rule.measured_as))) << rule.measured_as;
  }
}

/// What a call that ends with a long kernel waited for, or nothing.
std::string awaited_by(MadeUp& trace, const std::string& call) {
  for (const StallSite& site : trace.findings().stalls) {
    if (site.place.call == call && !site.awaited.amounts.empty())
      return site.awaited.ranked().front().first;
  }
  return "";
}

TEST(Rules, AReleaseThatCannotWaitHidesNoOtherWait) {
  using enum FreedMemory;
  for (const auto& [name, freed, waits] : {std::tuple{"cudaFree", kOther, true},
                                           {"cudaFree", kNothing, false},
                                           {"cudaFree", kFromPool, false},
                                           {"cuMemUnmap", kOther, false}}) {
    MadeUp trace;
    for (Nanoseconds time = 0; time < 100'000; time += 5'000) {
      trace.kernel("solve", kFirst, time, time + 3'000);
      trace.call("cudaStreamSynchronize", time + 10, time + 3'003, kFirst);
      trace.call(name, time + 3'004, time + 3'006).subject = std::to_underlying(freed);
    }
    EXPECT_EQ(trace.findings().gains.at(0).lines.size(), waits ? 2U : 1U) << name;
  }
}

TEST(Rules, ASynchronizationWaitsOnlyForItsOwnGpu) {
  MadeUp trace;
  trace.process.streams[20] = {{}, 20, 2, StreamFlags::kLegacy};
  trace.kernel("own", kFirst, 0, 4'000);
  trace.kernel("foreign", 20, 10, 4'002);
  trace.process.work.back().context = trace.process.work.back().device = 2;
  trace.call("cudaDeviceSynchronize", 20, 4'005, kLegacy);
  EXPECT_EQ(awaited_by(trace, "cudaDeviceSynchronize"), "own");
}

TEST(Rules, AContextsEventsOrderAllItsStreams) {
  MadeUp trace;
  trace.process.streams[20] = {{}, 20, 2, StreamFlags::kLegacy};
  trace.kernel("producer", kFirst, 0, 4'000);
  trace.call("cuCtxRecordEvent", 10, 12, kLegacy).subject = 5;
  trace.call("cuCtxWaitEvent", 20, 22, 20).subject = 5;
  trace.kernel("consumer", 20, 30, 4'070, 4'060);
  trace.process.work.back().context = 2;
  trace.call("cudaStreamSynchronize", 40, 4'075, 20);
  EXPECT_EQ(awaited_by(trace, "cudaStreamSynchronize"), "producer");
}

}  // namespace
}  // namespace stallmap::trace
