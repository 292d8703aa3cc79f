#include "harness/google_benchmark.hpp"

#include <benchmark/benchmark.h>

#include <sstream>

#include "support/file.hpp"

namespace stallmap {
namespace {

// Google Benchmark keeps a pointer to the program's name.
void initialize(const std::string& flag) {
  static std::string program = "stallmap";
  std::string argument = flag;
  std::vector<char*> arguments = {program.data(), argument.data(), nullptr};
  int count = 2;
  benchmark::Initialize(&count, arguments.data());
}

}  // namespace

Strings filter_names(const Strings& names, const std::string& filter) {
  if (filter.empty()) return names;
  initialize("--benchmark_list_tests=true");
  for (const auto& name : names)
    benchmark::RegisterBenchmark(name.c_str(), [](benchmark::State&) {});
  std::ostringstream listing;
  std::ostringstream complaint;
  benchmark::ConsoleReporter reporter;
  reporter.SetOutputStream(&listing);
  reporter.SetErrorStream(&complaint);
  const std::size_t kept = benchmark::RunSpecifiedBenchmarks(&reporter, filter);
  benchmark::ClearRegisteredBenchmarks();
  if (kept == 0)
    throw UsageError(trim(complaint.str()) + "\n`stallmap list FAMILY` shows the names.");
  return split(trim(listing.str()), '\n');
}

BenchmarkJson::BenchmarkJson(const std::filesystem::path& path) : path_(path) {
  // Fails before measuring, and leaves an earlier file whole until there is a new one.
  if (!std::ofstream(path, std::ios::app)) throw_errno("write " + path.string());
}

void BenchmarkJson::write() {
  using Run = benchmark::BenchmarkReporter::Run;
  std::map<std::string, std::vector<Run>> repetitions;
  for (const auto& [schema, answer] : answers_) {
    if (answer.row.status != Status::ok || answer.samples == 0) continue;
    Run& run = repetitions[answer.row.name].emplace_back();
    run.run_name.function_name = answer.row.name;
    run.repetition_index = answer.row.process;
    run.iterations = answer.samples;
    run.time_unit = benchmark::kMicrosecond;
    run.real_accumulated_time = answer.manual_seconds;
    run.cpu_accumulated_time = answer.cpu_seconds;
    for (const auto* column : schema->results) {
      const std::string cell = answer.row.cell(column->name);
      if (column->kind != ColumnKind::timing || cell.empty()) continue;
      run.counters[column->name] = std::stod(cell);
    }
  }

  initialize("--benchmark_list_tests=false");
  std::ofstream file(path_);
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&file);
  reporter.ReportContext({});
  std::int64_t index = 0;
  for (auto& [name, runs] : repetitions) {
    for (auto& run : runs) {
      run.family_index = index;
      run.per_family_instance_index = 0;
      run.repetitions = static_cast<std::int64_t>(runs.size());
    }
    reporter.ReportRuns(runs);
    ++index;
  }
  reporter.Finalize();
  if (!file.flush()) throw_errno("write " + path_.string());
}

}  // namespace stallmap
