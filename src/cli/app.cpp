#include "cli/app.hpp"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/list_command.hpp"
#include "cli/run_command.hpp"
#include "cli/trace_command.hpp"
#include "harness/worker.hpp"

namespace stallmap {
namespace {

constexpr int kCannotDoJob = 2;

void add_request_options(CLI::App& command, Request& request) {
  command.add_option("family", request.families,
                     "The experiments, as `stallmap list` names them (default: all)");
  command.add_option("--set", request.set, "Only these values of an axis; sizes such as 28KiB")
      ->type_name("AXIS=V,V")
      ->allow_extra_args(false);
  command
      .add_option("--benchmark_filter", request.filter,
                  "Only cases whose name matches; a leading - leaves them out")
      ->type_name("REGEX");
}

void add_run_options(CLI::App& command, RunOptions& options) {
  add_request_options(command, options.request);
  command.add_flag("--quick", options.quick,
                   "A sample of the cases: good for verdicts, too few for timings");
  command.add_option("--device", options.device, "The GPU, or all for a run on each (default: 0)")
      ->type_name("N|all")
      ->envname("STALLMAP_DEVICE");
  command.add_option("--out", options.out, "Where runs go (default: results)")
      ->type_name("DIR")
      ->envname("STALLMAP_OUT");
  auto* resume =
      command.add_option("--resume", options.resume, "Measure what this run still lacks")
          ->type_name("RUN")
          ->check(CLI::ExistingDirectory.description(""));
  command
      .add_option("--variant", options.variants,
                  "A run for each environment; they take turns on each case")
      ->type_name("NAME:[VAR=VALUE,...]")
      ->allow_extra_args(false)
      ->excludes(resume);
  command
      .add_option("--settle", options.settle_seconds,
                  "Extra time for each family's uncertain timings, also with --resume")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 86400.0).description(""));
  command
      .add_option("--timeout", options.timeout_seconds,
                  "Give up on a case after this long (default: 60)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.1, 86400.0).description(""));
  command.add_flag("--plan-only", options.plan_only, "Make the run, print its folder, and stop");
  command.add_flag("--benchmark_list_tests", options.list_only, "Print the cases' names and stop")
      ->excludes(resume);
  command.add_option("--benchmark_out", options.json_path, "Also write Google Benchmark's JSON")
      ->type_name("FILE");
  command.add_option("--benchmark_out_format")->check(CLI::IsMember({"json"}))->group("");
}

Families with_common_columns(const Suite& suite) {
  Families families = make_families(suite);
  for (auto& family : families) {
    family.schema.axes.push_back(&kNuma);
    family.schema.results.insert(family.schema.results.begin(), &kDisturbed);
  }
  return families;
}

int dispatch(int argc, char** argv, const Suite& suite, const Platform& platform) {
  if (argc == 4 && argv[1] == kChildCommand) {
    serve_as_child(argv[2], std::stoi(argv[3]), suite, platform);
  }
  CLI::App app("Which CUDA calls really wait, for what, and at what cost.", "stallmap");
  app.set_version_flag("--version", "stallmap " STALLMAP_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  RunOptions options;
  auto* run = app.add_subcommand("run", "Measure the GPU, and write the results to a new folder");
  add_run_options(*run, options);
  auto* list = app.add_subcommand("list", "Show the families, or a family's axes and cases");
  add_request_options(*list, options.request);
  TraceOptions trace_options;
  auto* trace = add_trace_command(app, trace_options);
  try {
    app.parse(take_traced_program(*trace, argc, argv, trace_options), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kCannotDoJob;
  }
  if (*run) return run_command(options, with_common_columns(suite), platform);
  if (*list) return list_command(options.request, with_common_columns(suite));
  if (*trace) return trace_command(trace_options);
  std::cerr << app.help();
  return kCannotDoJob;
}

}  // namespace

int run_app(int argc, char** argv, const Suite& suite, const Platform& platform) {
  try {
    return dispatch(argc, argv, suite, platform);
  } catch (const std::exception& error) {
    std::cerr << "stallmap: " << error.what() << "\n";
    return kCannotDoJob;
  }
}

}  // namespace stallmap
