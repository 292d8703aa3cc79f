#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "made_up.hpp"
#include "shell.hpp"
#include "support/csv.hpp"
#include "trace/launch/injection.hpp"
#include "trace/output/summary.hpp"
#include "trace/output/tables.hpp"
#include "trace/output/timeline.hpp"

namespace stallmap::trace {
namespace {

class Output : public testing::Test, protected MadeUp {
 protected:
  void stall_behind(const std::string& name) {
    kernel(name, kFirst, 0, 5'000);
    call("cudaStreamSynchronize", 10, 5'010, kFirst);
  }

  Json events(std::size_t most_others) {
    findings();
    std::ostringstream text;
    Timeline timeline(text);
    left_out = timeline.add(process, {}, stalls, most_others);
    timeline.finish();
    return Json::parse(text.str()).at("traceEvents");
  }

  static std::string slice_under(const Json& events, const std::string& phase) {
    const auto end =
        std::ranges::find_if(events, [&](auto& event) { return event["ph"] == phase; });
    for (const Json& event : events) {
      if (end == events.end() || event["ph"] != "X" || event["tid"] != end->at("tid")) continue;
      const double offset = end->at("ts").get<double>() - event["ts"].get<double>();
      if (offset > 0 && offset < event["dur"].get<double>()) return event["name"];
    }
    return "";
  }

  std::size_t left_out = 0;
};

TEST_F(Output, AnArrowLeadsFromTheStalledCallToItsKernelEvenInAThinnedTimeline) {
  stall_behind("solve");
  const Json timeline = events(0);
  EXPECT_EQ(slice_under(timeline, "s"),
            "cudaStreamSynchronize: explicit synchronization (harmless)");
  EXPECT_EQ(slice_under(timeline, "f"), "solve");
  EXPECT_EQ(left_out, 1U);
}

TEST_F(Output, WorkThatOverlapsInOneStreamGetsALaneOfItsOwn) {
  kernel("first", kFirst, 0, 100);
  kernel("overlapping", kFirst, 50, 150);
  kernel("later", kFirst, 200, 300);
  std::map<std::string, int> tracks;
  for (const Json& event : events(10)) tracks[event["name"]] = event.value("tid", 0);
  EXPECT_NE(tracks.at("first"), tracks.at("overlapping"));
  EXPECT_EQ(tracks.at("first"), tracks.at("later"));
}

TEST_F(Output, NamesStayTextInATerminalAndASpreadsheet) {
  stall_behind("=1+1,\"\x1b\xc2\x9b\n\xff");
  const Findings found = findings();
  EXPECT_EQ(summarize(found, 10).find_first_of("\x1b\x9b\xff"), std::string::npos);

  const TemporaryFolder folder;
  OutputFolder out(folder.path());
  write_tables(out, found);
  std::ifstream csv(folder.path() / "stalls.csv");
  std::string header;
  std::string row;
  std::getline(std::getline(csv, header), row);
  const Strings columns = parse_csv_line(header);
  const Strings cells = parse_csv_line(row);
  ASSERT_EQ(cells.size(), columns.size());
  EXPECT_EQ(cells.at(std::ranges::find(columns, "waited_for") - columns.begin()),
            "'=1+1,\"   \uFFFD");
}

TEST_F(Output, KernelsWithoutTimesAreLostEvenWhereGraphsAreCaptured) {
  call("cudaStreamBeginCapture", 0, 5);
  kernel("timed", kFirst, 10, 20);
  kernel("untimed", kFirst, 30, 40);
  process.work.back().start = process.work.back().end = 0;
  const Findings found = findings();
  EXPECT_TRUE(found.partial);
  EXPECT_EQ(found.dropped, 1U);
  process.records = 5;
  EXPECT_EQ(summarize(findings(), 10).find("No stalls"), std::string::npos);
}

TEST_F(Output, ABatchCountsEachOfItsCopies) {
  const std::uint32_t batch = call("cudaMemcpyBatchAsync", 0, 5).correlation;
  copies(Memory::kPinned, Memory::kDevice, 7000, kFirst, 10, 20);
  copies(Memory::kPinned, Memory::kDevice, 1000, kFirst, 20, 30);
  process.batches.push_back({{}, batch, 7, Memory::kPinned, Memory::kDevice});
  const TransferSite site = findings().transfers.at(0);
  EXPECT_EQ(site.count, 8U);
  EXPECT_EQ(site.bytes, 8000U);
}

TEST_F(Output, CallsAreCountedAsTheProgramWroteThem) {
  process.origins[1].frames = {{text("/lib/libcudart.so"), 1, 0}, {text("/app"), 1, 0}};
  process.origins[2].frames = {{text("/app"), 2, 0}};
  call("cuLibraryLoadData", 0, 1).origin = 1;
  for (const ContentId origin : {1, 0, 0, 2}) call("cuLaunchKernel", 1, 2).origin = origin;
  const std::uint16_t launch = process.calls.back().function;
  const std::uint16_t query = call("cudaStreamQuery", 2, 3).function;
  Json found = findings_to_json(findings());
  EXPECT_EQ(found["call_counts"],
            Json({{"cuLaunchKernel", 1}, {"cudaLaunchKernel", 3}, {"cudaStreamQuery", 1}}));
  EXPECT_EQ(found["quick_calls_counted"], false);

  process.facts |= kCallCountFacts;
  process.call_counts = {{launch, 40}, {query, 500}};
  found = findings_to_json(findings());
  EXPECT_EQ(found["call_counts"],
            Json({{"cuLaunchKernel", 10}, {"cudaLaunchKernel", 30}, {"cudaStreamQuery", 500}}));
  EXPECT_EQ(found["quick_calls_counted"], true);
}

TEST_F(Output, SaysWhenRecordsWentMissing) {
  call("cudaLaunchKernel", 0, 5);
  const std::string text = summarize(findings(), 10);
  EXPECT_NE(text.find("PARTIAL"), std::string::npos);
  EXPECT_NE(text.find("another profiler"), std::string::npos);
}

TEST(Advice, PointsAtTheVeryFunctionOrAtOneThatWaitsAlike) {
  const auto reference = [](const std::string& call) {
    return advise({.cause = &kSynchronousCopy, .place = {call}}).reference;
  };
  EXPECT_EQ(reference("cudaMemcpy2DAsync"), "docs/calls.md#cudamemcpy2dasync");
  EXPECT_EQ(reference("cuStreamQuery"), "docs/calls.md#cudastreamquery");
  EXPECT_EQ(reference("cuMemcpyDtoH"), "docs/calls.md#cudamemcpy");
  EXPECT_EQ(reference("cuModuleUnload"), "");
}

}  // namespace
}  // namespace stallmap::trace
