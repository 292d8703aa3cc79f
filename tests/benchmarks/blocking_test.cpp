#include <gtest/gtest.h>

#include <regex>

#include "benchmarks/blocking/summary.hpp"
#include "benchmarks/blocking/surprise.hpp"

namespace stallmap {
namespace {

Row row(const std::string& name, const std::string& waited_for, const std::string& why) {
  Cells cells = {{"waits_for", waited_for}, {"surprise", why}, {"documented", "may-wait"}};
  cells.merge(Case::from_name(name).values);
  return {.name = name, .cells = cells};
}

TEST(Blocking, ASurpriseIsWhatTheDocsOrTheNameWouldNotLeadOneToExpect) {
  using enum WaitScope;
  EXPECT_EQ(surprise("cudaMemsetAsync", own_stream, Documented::async), "against the docs");
  EXPECT_EQ(surprise("cudaMemcpy", nothing, Documented::waits), "against the docs");
  EXPECT_EQ(surprise("cudaMemcpyAsync", own_stream, Documented::waits), "despite the name");
  EXPECT_EQ(surprise("cudaFree", whole_device, Documented::may_wait), "hidden sync");
  EXPECT_EQ(surprise("cudaFree", other_streams, Documented::unstated), "hidden sync");
  EXPECT_EQ(surprise("cudaMemcpy", own_stream, Documented::unstated), "");
  EXPECT_EQ(surprise("cudaDeviceSynchronize", whole_device, Documented::waits), "");
  EXPECT_EQ(surprise("cudaMemcpyAsync", nothing, Documented::may_wait), "");
}

TEST(Blocking, TheSummaryListsTheStoredSurprisesWithTheirCircumstances) {
  const std::string copy = "call:cudaMemcpyAsync/src:pageable/dst:device/stream:nonblocking/bytes:";
  const std::string text = blocking_summary(
      {}, {row(copy + "1024", "nothing", ""), row(copy + "2048", "its stream", "despite the name"),
           row("call:cudaStreamSynchronize/stream:nonblocking", "its stream", "")});
  const std::string surprises =
      std::regex_replace(text.substr(text.find("Surprises:")), std::regex("\\s+"), " ");
  EXPECT_NE(surprises.find("cudaMemcpyAsync from pageable to device memory at 2 KiB"),
            std::string::npos)
      << text;
  EXPECT_NE(surprises.find("waits for its stream (despite the name)"), std::string::npos) << text;
  EXPECT_EQ(surprises.find("1 KiB"), std::string::npos);
  EXPECT_EQ(surprises.find("cudaStreamSynchronize"), std::string::npos);
}

TEST(Blocking, ManyCallsThatWaitGetSentencesInPlaceOfATable) {
  std::vector<Row> rows = {row("call:cuFree/stream:legacy", "the whole device", "hidden sync")};
  for (int call = 0; call < 60; ++call) {
    const std::string copy = "call:cuCopy" + std::to_string(call) + "/dst:device/src:";
    rows.push_back(row(copy + "pageable", "its stream", ""));
    rows.push_back(row(copy + "device", "nothing", ""));
  }
  const std::string text = blocking_summary({}, rows);
  EXPECT_TRUE(text.starts_with("Surprises:\n- cuFree on a legacy stream: waits for the whole"))
      << text;
  EXPECT_NE(std::regex_replace(text, std::regex("\\s+"), " ")
                .find("cuCopy9 from pageable to device memory: waits for its stream."),
            std::string::npos)
      << text;
  EXPECT_LT(std::ranges::count(text, '\n'), 20);
}

TEST(Blocking, TheSummaryCountsByGroupOnlyWhenManyCallsNeverWait) {
  std::vector<Row> rows;
  const auto summary_with = [&](std::size_t calls) {
    while (rows.size() < calls) {
      const std::string call = "call:cuThing" + std::to_string(rows.size());
      rows.push_back(row(call + "/stream:legacy", "nothing", ""));
      rows.back().cells["group"] = rows.size() % 3 == 0 ? "pools" : "graphs";
    }
    return blocking_summary({}, rows);
  };
  EXPECT_NE(summary_with(3).find("any case: cuThing0, cuThing1, cuThing2."), std::string::npos);
  EXPECT_NE(summary_with(300).find("any case: graphs (200), pools (100)."), std::string::npos);
}

}  // namespace
}  // namespace stallmap
