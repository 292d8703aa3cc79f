// Each example's source says what the tracer must find. The same checks run on recordings and, in
// the tests named Gpu, on a fresh trace.
#include <regex>

#include "shell.hpp"

namespace stallmap::trace {
namespace {

struct Expectation {
  std::size_t line;
  std::string cause;
  double milliseconds;  // 0 if no time was planted
};

/// A comment speaks of the code on its line, or else of the next line.
std::vector<Expectation> expectations_in(const std::string& source) {
  static const std::regex comment(R"((\S?)\s*(?://|#) (?:planted: (\d+) ms,|expected:) (.+))");
  std::vector<Expectation> expectations;
  const Strings lines = split(content_of(SOURCE_FOLDER "/" + source), '\n');
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (std::smatch found; std::regex_search(lines[index], found, comment)) {
      expectations.push_back({index + (found[1].length() == 0 ? 2 : 1), found[3],
                              found[2].matched ? std::stod(found[2]) : 0});
    }
  }
  return expectations;
}

double sum_of(const Json& rows, const std::string& column, const Json& where) {
  double sum = 0;
  for (const Json& row : rows) {
    bool matches = true;
    for (const auto& [key, value] : where.items()) matches = matches && row.at(key) == value;
    if (matches) sum += row.at(column).get<double>();
  }
  return sum;
}

class Examples : public Shell, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (live() && run("nvidia-smi -L").status != 0) GTEST_SKIP() << "No GPU";
  }
  static bool live() { return GetParam(); }
  static std::string program(const std::string& name) {
    return shell_word(BUILD_FOLDER "/examples/" + name);
  }

  Json findings_of(const std::string& name, const std::string& arguments) {
    const std::string source =
        live() ? arguments : "--replay " + shell_word(recording(name).string());
    last = run("rm -rf t; exec stallmap trace --out t " + source);
    if (const char* keep = std::getenv("STALLMAP_KEEP_TRACES"); keep != nullptr && live()) {
      run("cp -r t " + shell_word(std::filesystem::absolute(keep).string() + "/" + name));
    }
    return Json::parse(content_of(folder.path() / "t/findings.json"));
  }

  static void expect_planted(const Json& findings, const std::string& source) {
    const auto expectations = expectations_in(source);
    ASSERT_FALSE(expectations.empty());
    for (const auto& [line, cause, milliseconds] : expectations) {
      const double lost =
          sum_of(findings["stalls"], "total_us", {{"line", line}, {"cause", cause}}) / 1e3;
      EXPECT_GT(lost, 0) << source << ":" << line << "\n" << dump(findings["stalls"], 1);
      if (milliseconds > 0) {
        EXPECT_NEAR(lost, milliseconds, milliseconds / 10) << source;
      }
    }
  }

  void expect_python(const std::string& name, const std::string& package) {
    if (live() && run("python3 -c 'import importlib.util as u, sys; sys.exit(not "
                      "u.find_spec(sys.argv[1]))' " +
                      package)
                          .status != 0) {
      GTEST_SKIP() << "No " << package;
    }
    const std::string source = "examples/" + name + ".py";
    expect_planted(
        findings_of(name, "-- " + python() + " " + shell_word(SOURCE_FOLDER "/" + source)), source);
  }

  Run last;
};

TEST_P(Examples, EachPlantedCauseIsFoundAtItsLineWithinTenPercent) {
  for (const std::string file :
       {"explicit_sync.cu", "synchronous_copy.cu", "pageable_copy.cu", "memory_release.cu",
        "legacy_stream.cu", "full_queue.cu", "full_queue_2d.cu", "lazy_loading.cu",
        "other_thread.cu", "driver_api.cpp"}) {
    const std::string name = file.substr(0, file.find('.'));
    const Json findings = findings_of(name, "-- " + program(name));
    expect_planted(findings, "examples/" + file);
    EXPECT_FALSE(findings["partial"].get<bool>()) << name;
    EXPECT_TRUE(findings["stalls"].at(0)["file"].get<std::string>().ends_with(file));
    for (const Json& site : findings["stalls"]) {
      if (site["total_us"] > 50'000) {
        EXPECT_EQ(site["waited_for"], "busy_for") << name;
      }
    }
  }
}

TEST_P(Examples, SmallPageableUploadsGetNoBlame) {
  const Json findings = findings_of("no_stall", "-- " + program("no_stall"));
  EXPECT_EQ(findings["stalls"], Json::array());
  EXPECT_EQ(sum_of(findings["copies"], "count", {{"src", "pageable"}}), 100);
}

TEST_P(Examples, ALightTraceFindsTheSameLineAndTime) {
  const Json findings = findings_of("light", "--light -- " + program("synchronous_copy"));
  expect_planted(findings, "examples/synchronous_copy.cu");
  EXPECT_GT(findings["stalls"].at(0)["waiting_us"].get<double>(), 90'000);
  EXPECT_EQ(findings["stalls"].at(0)["waited_for"], "");
}

TEST_P(Examples, ALibrarysCopiesAndLaunchesAreChargedToItsCallers) {
  const Json findings =
      findings_of("hidden_copies", "--callers Reduce -- " + program("hidden_copies"));
  EXPECT_EQ(sum_of(findings["copies"], "count", {{"src", "pageable"}, {"function", "main"}}), 7);
  EXPECT_EQ(sum_of(findings["copies"], "count", {{"call", "cudaLaunchKernel"}}), 0);
  ASSERT_EQ(findings["callers"].size(), 2U);
  EXPECT_EQ(findings["callers"][0]["count"], 7);
  EXPECT_TRUE(findings["callers"][0]["function"].get<std::string>().starts_with("total"));
  EXPECT_EQ(findings["callers"][1]["count"], 3);
}

TEST_P(Examples, ManagedPagesAreCountedBothWays) {
  const Json findings = findings_of("managed_memory", "-- " + program("managed_memory"));
  if (mentions(dump(findings["notes"]), "cannot count")) GTEST_SKIP() << "No counters";
  for (const char* event : {"migrations to device", "migrations to host"}) {
    EXPECT_EQ(sum_of(findings["managed"], "bytes", {{"event", event}}), 4 << 20) << event;
  }
  EXPECT_GT(sum_of(findings["managed"], "count", {{"event", "GPU faults"}}), 0);
}

TEST_P(Examples, AKilledProgramLeavesItsStallsAndTheCallItDiedIn) {
  const Json findings = findings_of("killed", "-- " + program("mishaps") + " killed");
  EXPECT_TRUE(findings["partial"].get<bool>());
  expect_planted(findings, "tests/trace/programs/mishaps.cu");
  EXPECT_EQ(findings["stalls"].at(0)["waited_for"], "busy_for");
  EXPECT_EQ(sum_of(findings["stalls"], "count", {{"never_returned", true}}), 1);
}

TEST_P(Examples, ChildProcessesAreTracedAndAForkHarmsNothing) {
  const std::string both = program("explicit_sync") + "; " + program("mishaps") + " forks";
  const Json findings = findings_of("children", "-- sh -c " + shell_word(both));
  EXPECT_EQ(last.status, live() ? 7 : 0);
  EXPECT_EQ(findings["processes"], 2);
  EXPECT_FALSE(findings["partial"].get<bool>());
  expect_planted(findings, "examples/explicit_sync.cu");
  EXPECT_EQ(sum_of(findings["stalls"], "count", {{"binary", "mishaps"}}), 1);
  EXPECT_EQ(sum_of(findings["stalls"], "count", {{"nvtx_range", "step"}}), 5);
}

TEST_P(Examples, EveryLaunchOfManyThreadsIsRecorded) {
  const Json findings =
      findings_of("crowded", "--callers busy_for -- " + program("mishaps") + " crowded");
  EXPECT_FALSE(findings["partial"].get<bool>());
  EXPECT_EQ(sum_of(findings["callers"], "count", Json::object()), 2 + 64 * 10);
}

TEST_P(Examples, AProgramOutlivesTheSpaceForItsTrace) {
  const Json findings = findings_of("cramped", "-- " + program("mishaps") + " cramped");
  EXPECT_EQ(last.status, 0);
  EXPECT_GE(findings["dropped"], 1000);
  EXPECT_TRUE(mentions(dump(findings["notes"]), "cannot write the trace"));
  expect_planted(findings, "tests/trace/programs/mishaps.cu");
}

TEST_P(Examples, AProfilerInsideTheProgramIsNamedAndLeftAlone) {
  const Json findings = findings_of("rival", "-- " + program("mishaps") + " rival");
  EXPECT_EQ(last.status, 0);
  EXPECT_TRUE(mentions(dump(findings["notes"]), "another profiler"));
}

TEST_P(Examples, APyTorchLoopIsDiagnosed) { expect_python("pytorch_loop", "torch"); }

TEST_P(Examples, ACuPyLoopIsDiagnosed) { expect_python("cupy_loop", "cupy"); }

INSTANTIATE_TEST_SUITE_P(Recorded, Examples, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Gpu, Examples, testing::Values(true));

}  // namespace
}  // namespace stallmap::trace
