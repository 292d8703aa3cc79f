// `stallmap trace` around programs that need no GPU.
#include <csignal>
#include <random>
#include <set>

#include "shell.hpp"
#include "support/errors.hpp"
#include "trace/findings/analysis.hpp"
#include "trace/model/clocks.hpp"
#include "trace/output/summary.hpp"
#include "trace/output/timeline.hpp"

namespace stallmap::trace {
namespace {

class Tracing : public Shell {
  void SetUp() override {
    if (!std::filesystem::exists(BUILD_FOLDER "/lib/stallmap")) GTEST_SKIP() << "No CUPTI";
  }
};

TEST_F(Tracing, LeavesStreamsArgumentsAndStatusAlone) {
  const Run result = run(
      R"(echo in | stallmap trace -- sh -c 'cat; printf "%s|" "$@"; exit 7' sh '[a,b]' '' -- run)");
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "in\n[a,b]||--|run|");
  EXPECT_TRUE(mentions(result.err, "never started CUDA"));
}

TEST_F(Tracing, EndsByTheSignalThatEndedTheProgram) {
  const Run result = run("exec stallmap trace --out t -- sh -c 'kill -9 $$'");
  EXPECT_EQ(result.status, -SIGKILL);
  EXPECT_TRUE(mentions(result.err, "PARTIAL"));
  EXPECT_TRUE(mentions(run("stallmap trace --replay t").out, "ended by signal 9"));
}

TEST_F(Tracing, ForwardsASignalToTheProgram) {
  const Run result =
      run(R"(stallmap trace -- sh -c 'trap "exit 5" TERM; (kill $PPID; sleep 1) & wait')");
  EXPECT_EQ(result.status, 5);
}

TEST_F(Tracing, PassesOnIgnoredSignalsAndBlocksNone) {
  const std::string show = "grep -E '^Sig(Ign|Blk)' /proc/self/status";
  EXPECT_EQ(run("trap '' HUP; stallmap trace -- " + show).out, run("trap '' HUP; " + show).out);
}

TEST_F(Tracing, NamesAMissingProgramAndLeavesTheFolderUsable) {
  const Run result = run("stallmap trace --out t -- ./missing");
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(mentions(result.err, "./missing: No such file"));
  EXPECT_EQ(run("stallmap trace --out t -- true").status, 0);
}

TEST_F(Tracing, RefusesABadFolderBeforeTheProgramRuns) {
  for (const char* setup : {"touch t", "rm t; mkdir t; echo mine >t/stalls.csv"}) {
    const Run result = run(setup + std::string("; stallmap trace --out t -- echo ran"));
    EXPECT_EQ(result.status, 2);
    EXPECT_EQ(result.out, "");
  }
  EXPECT_EQ(content_of(folder.path() / "t/stalls.csv"), "mine\n");
}

TEST_F(Tracing, KeepsTheStatusIfTheTraceCannotBeSaved) {
  const Run result = run("stallmap trace --out t -- sh -c 'rm -r t; touch t; exit 3'");
  EXPECT_EQ(result.status, 3);
  EXPECT_TRUE(mentions(result.err, "stallmap: "));
}

TEST_F(Tracing, StandsAsideForAnotherProfiler) {
  const Run result =
      run("CUDA_INJECTION64_PATH=x stallmap trace -- printenv CUDA_INJECTION64_PATH");
  EXPECT_EQ(result.out, "x\n");
  EXPECT_TRUE(mentions(result.err, "another profiler"));
}

TEST_F(Tracing, LeavesNoTemporaryFiles) {
  EXPECT_EQ(run("mkdir t; TMPDIR=t stallmap trace -- true; ls t").out, "");
}

using Advising = Shell;

TEST_F(Advising, EveryCommandThatItPrintsSelectsCases) {
  std::set<std::string> commands;
  for (const Cause* cause : kCauses) commands.insert(advise({.cause = cause}).command);
  const auto add = [&](const char* call, Memory from = {}, Memory to = {}) {
    for (const double waiting : {0, 1}) {
      commands.insert(advise({.cause = &kSynchronousCopy,
                              .place = {call},
                              .source = from,
                              .destination = to,
                              .lost = 1,
                              .waiting = waiting})
                          .command);
    }
  };
  for (const char* call : {"cuCtxSynchronize", "cuStreamSynchronize", "cudaEventSynchronize",
                           "cuMemFree", "cuMemFreeHost", "cudaHostUnregister"}) {
    add(call);
  }
  add("cuMemsetD8", Memory::kUnknown, Memory::kPinned);
  add("cudaMemcpy2D", Memory::kArray, Memory::kPinned);
  add("cuMemcpyHtoDAsync", Memory::kPageable, Memory::kManaged);
  commands.erase("");
  for (const std::string& command : commands) {
    EXPECT_TRUE(mentions(run(command + " --benchmark_list_tests").out, "/")) << command;
  }
}

using Replaying = Shell;

TEST_F(Replaying, NeedsAProgramOrATraceButNotBoth) {
  for (const char* arguments : {"", "--replay . -- true", "--replay nowhere"}) {
    EXPECT_EQ(run(std::string("stallmap trace ") + arguments).status, 2) << arguments;
  }
}

TEST_F(Replaying, RefusesALaterFormat) {
  const Run result = run(R"(echo '{"format": 5}' >trace.json; stallmap trace --replay .)");
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(mentions(result.err, "has format 5"));
}

TEST_F(Replaying, RefusesADamagedManifestInPlainWords) {
  const std::string start = R"({"format":1,"command":[],"light":false,"callers":"","notes":[],)";
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  for (const std::string& text :
       {start + R"("ending":{"exit_status":0,"signal":1e300},"symbols":{}})",
        start + R"("ending":{"exit_status":256,"signal":0},"symbols":{}})",
        start + R"("ending":null,"symbols":{"a":[[-1,"f","a.cu",1]]}})",
        start + R"("ending":null,"symbols":{"a":[[1,"f","a.cu",0.5]]}})",
        R"({"format":)" + deep + "}", std::string("\"\xc2\x9b\x7f")}) {
    std::ofstream(folder.path() / kManifestFile) << text;
    const Run result = run("stallmap trace --replay .");
    EXPECT_EQ(result.status, 2);
    EXPECT_TRUE(mentions(result.err, "trace.json is damaged"));
    EXPECT_EQ(result.err.find_first_of("\x9b\x7f"), std::string::npos);
  }
}

TEST_F(Replaying, RefusesAManifestThatIsNoFile) {
  for (const std::string make : {"mkdir", "mkfifo"}) {
    const Run result =
        run("rm -rf trace.json; " + make + " trace.json; timeout 20 stallmap trace --replay .");
    EXPECT_TRUE(mentions(result.err, "trace.json is not a file"));
  }
}

TEST_F(Replaying, ReadsATruncatedFileUpToTheCut) {
  std::filesystem::copy(recording("explicit_sync"), folder.path() / "t");
  const Run result = run("truncate -s -3 t/*.records; stallmap trace --replay t");
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(mentions(result.out, "cut short"));
  EXPECT_TRUE(mentions(result.out, "in cudaStreamSynchronize"));
}

TEST_F(Replaying, AnalysesOrRefusesCorruptedRecords) {
  const Manifest manifest = read_manifest(recording("other_thread") / kManifestFile);
  const std::string original = content_of(record_files(recording("other_thread")).at(0));
  std::mt19937 random(1);
  int analysed = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string bytes = original;
    for (int change = 0; change < 30; ++change) {
      char& byte = bytes[random() % bytes.size()];
      if (byte != 0 || change == 0) byte = static_cast<char>(random());
    }
    std::stringstream stream(bytes);
    try {
      Process process = read_process(stream);
      align_clocks(process);
      Analysis analysis(manifest, "busy");
      std::ostringstream text;
      Timeline timeline(text);
      timeline.add(process, manifest.symbols, analysis.add(process, 10), 10);
      timeline.finish();
      ASSERT_TRUE(Json::accept(text.str()));
      ASSERT_TRUE(mentions(summarize(std::move(analysis).finish(), 10), "trace of"));
      ++analysed;
    } catch (const UsageError& refusal) {
      ASSERT_TRUE(std::string_view(refusal.what()).starts_with("it")) << refusal.what();
    }
  }
  EXPECT_GT(analysed, 400);
}

}  // namespace
}  // namespace stallmap::trace
