#include "cli/trace_command.hpp"

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "support/errors.hpp"
#include "trace/launch/injection.hpp"
#include "trace/output/summary.hpp"
#include "trace/output/trace_folder.hpp"

namespace stallmap {
namespace {

namespace fs = std::filesystem;
using namespace trace;

int replay(const TraceOptions& options) {
  const fs::path folder = *options.replay;
  Manifest manifest = read_manifest(folder);
  if (!manifest.ending) add_symbols(folder, manifest);
  std::error_code ignored;
  if (options.out && !fs::equivalent(*options.out, folder, ignored)) claim_folder(*options.out);
  const std::string& callers = options.callers.empty() ? manifest.callers : options.callers;
  const Outcome outcome = analyse_folder(folder, manifest, callers, options.out);
  std::cout << summarize(outcome.findings, options.top) << std::flush;
  if (!outcome.write_error.empty()) throw UsageError(outcome.write_error);
  if (!std::cout) throw UsageError("Cannot write the findings to standard output");
  return 0;
}

/// Goes to standard error, since standard output is the program's.
void report(const fs::path& folder, Manifest manifest, const TraceOptions& options) {
  add_symbols(folder, manifest);
  std::string save_error;
  try {
    if (options.out) write_manifest(folder, manifest);
  } catch (const UsageError& error) {
    save_error = error.what();
  }
  const Outcome outcome = analyse_folder(folder, manifest, options.callers, options.out);
  if (save_error.empty()) save_error = outcome.write_error;
  std::cerr << '\n' << summarize(outcome.findings, options.top);
  if (!save_error.empty()) throw UsageError(save_error);
  if (options.out) std::cerr << "\nSaved in " << shell_word(*options.out) << '\n';
}

Ending record(const Strings& command, const TraceOptions& options) {
  if (is_being_profiled()) {
    std::cerr << "stallmap: not tracing: another profiler has set " << kCudaInjection
              << ", and CUPTI serves one at a time\n";
    return run_program(command, {});
  }
  std::optional<TemporaryFolder> temporary;
  const fs::path folder = options.out ? fs::path(*options.out) : temporary.emplace().path();
  const Variables variables = recording_variables(folder, options.light, options.callers);
  claim_folder(folder);
  Manifest manifest{command, options.light, options.callers};
  write_manifest(folder, manifest);
  try {
    manifest.ending = run_program(command, variables);
  } catch (const UsageError&) {
    fs::remove(folder / kManifestFile);
    throw;
  }
  // From here on, nothing may replace the program's status.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    report(folder, manifest, options);
  } catch (const std::exception& error) {
    std::cerr << "stallmap: " << error.what() << '\n';
  }
  return *manifest.ending;
}

}  // namespace

CLI::App* add_trace_command(CLI::App& app, TraceOptions& options) {
  auto* command = app.add_subcommand("trace", "Find the stalls in an unmodified program");
  command->add_option("program", options.command, "The program and its arguments, after --");
  command->add_option("--out", options.out, "Save the trace, its tables and its timeline here")
      ->type_name("DIR");
  auto* light =
      command->add_flag("--light", options.light, "Cost less, without naming what was waited for");
  command->add_option("--callers", options.callers, "Who launches kernels with this in their name")
      ->type_name("KERNEL");
  command->add_option("--top", options.top, "How many call sites to print (default: 10)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  command->add_option("--replay", options.replay, "Analyse a saved trace; needs no GPU")
      ->type_name("DIR")
      ->excludes(light);
  return command;
}

int take_traced_program(int argc, char** argv, TraceOptions& options) {
  if (argc < 2 || std::string_view(argv[1]) != "trace") return argc;
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  if (dashes != end) options.after_dashes.assign(dashes + 1, end);
  return static_cast<int>(dashes - argv);
}

int trace_command(const TraceOptions& options) {
  Strings command = options.command;
  command.insert(command.end(), options.after_dashes.begin(), options.after_dashes.end());
  if (command.empty() != options.replay.has_value()) {
    throw UsageError("Give either a program, as in `stallmap trace -- PROGRAM ARGS`, or --replay");
  }
  return options.replay ? replay(options) : pass_on(record(command, options));
}

}  // namespace stallmap
