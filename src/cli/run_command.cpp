#include "cli/run_command.hpp"

#include <iostream>

#include "cli/last_words.hpp"
#include "harness/interrupt.hpp"
#include "harness/room.hpp"
#include "harness/runner.hpp"
#include "host/limits.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

int parse_device(const std::string& text) {
  const auto device = parse_count(text);
  if (!device || *device > 9999) {
    throw UsageError("--device takes a GPU's number, from 0, or all; not '" + text + "'");
  }
  return static_cast<int>(*device);
}

TimeLimits time_limits(const RunOptions& options) {
  using Seconds = std::chrono::duration<double>;
  TimeLimits limits{Seconds(options.timeout_seconds)};
  if (options.settle_seconds) limits.settling = Seconds(*options.settle_seconds);
  return limits;
}

class RunCommand {
 public:
  RunCommand(const RunOptions& options, const Families& families, const Platform& platform)
      : options_(options),
        families_(families),
        platform_(platform),
        runner_{platform, time_limits(options)} {}

  int start() {
    const Plan plan = plan_of({options_.request}, options_.quick, !options_.variants.empty());
    const auto variants = parse_variants(options_.variants);
    const bool every_gpu = options_.device == "all";
    const int first = every_gpu || options_.device.empty() ? 0 : parse_device(options_.device);
    int status = 0;
    for (int device = first, end = first + 1; device < end; ++device) {
      const auto targets = find_targets(platform_, device, variants);
      if (every_gpu) end = targets.front().devices;
      if (!options_.json_path.empty() && (targets.size() > 1 || end > first + 1)) {
        throw UsageError("--benchmark_out holds one run: use it with one GPU and no variants.");
      }
      const Descriptor claim = prepare(plan, targets.front());
      std::vector<Run> runs;
      for (const auto& target : targets) {
        Run& run = runs.emplace_back(Run{target, RunStore::create(options_.out, target.facts)});
        run.store.manifest()["quick"] = options_.quick;
        run.store.manifest()["requests"].push_back(options_.request.to_json());
        record_plan(plan, run);
      }
      status = std::max(status, measure(plan, plan, runs));
    }
    return status;
  }

  int resume() {
    RunStore store = RunStore::open(options_.resume);
    Json& manifest = store.manifest();
    const bool quick = manifest.at("quick");
    if (options_.quick && !quick) throw UsageError("Cannot add --quick rows to a full run.");
    Json& stored = manifest.at("requests");
    if (!options_.request.everything() && !contains(stored, options_.request.to_json())) {
      stored.push_back(options_.request.to_json());
    }
    std::vector<Request> requests;
    for (const auto& request : stored) requests.push_back(Request::from_json(request));
    const bool of_variant = !manifest["variant"].is_null();
    const Plan whole = plan_of(requests, quick, of_variant);
    const Plan plan =
        options_.request.everything() ? whole : plan_of({options_.request}, quick, of_variant);

    const int device = options_.device.empty() || options_.device == "all"
                           ? manifest.at("gpu").at("index").get<int>()
                           : parse_device(options_.device);
    const Target target = find_targets(platform_, device, parse_variants({})).front();
    require_same_setup(manifest, target);
    const Descriptor claim = prepare(plan, target);

    std::vector<Run> runs;
    Run& run = runs.emplace_back(Run{target, std::move(store)});
    record_plan(whole, run);
    // The rows to come have no partner measured beside them.
    if (Json& updated = run.store.manifest(); of_variant && !updated["finished"]) {
      updated["variant"]["pair"] = fresh_pair();
      run.store.save();
    }
    return measure(plan, whole, runs);
  }

 private:
  [[nodiscard]] Plan plan_of(const std::vector<Request>& requests, bool quick,
                             bool variants) const {
    const Plan plan = make_plan(families_, requests, quick);
    return variants ? for_variants(plan) : plan;
  }

  Descriptor prepare(const Plan& plan, const Target& target) {
    fitted_ = fit_plan(plan, target, HostLimits(platform_.proc).available_bytes());
    Descriptor claim = claim_gpu(target);
    if (!options_.json_path.empty()) runner_.also_write_json(options_.json_path);
    return claim;
  }

  // `whole` is all that the runs are to hold, of which this command measures `plan`.
  int measure(const Plan& plan, const Plan& whole, std::vector<Run>& runs) {
    if (options_.plan_only) {
      for (const auto& run : runs) std::cout << run.store.folder().string() << "\n";
      return 0;
    }
    for (const auto& run : runs) std::cerr << describe(run.target) << "\n";
    try {
      for (auto& run : runs) record_misfits(fitted_, run.store);
      runner_.measure(fitted_.fitting, runs);
    } catch (const UsageError& error) {
      std::string message = error.what() + std::string("\nFinished rows are kept. To go on:");
      for (const auto& run : runs) {
        message += "\n  stallmap run --resume " + shell_word(run.store.folder().string());
      }
      throw UsageError(message +
                       (runs.size() > 1 ? "\neach with its variant's variables set." : ""));
    }
    bool failed = false;
    for (auto& run : runs) {
      std::cout << last_words(plan, run, record_sharpness(whole, run.store),
                              options_.request.everything());
      for (const auto& [family, cases] : plan) {
        failed = failed || std::ranges::any_of(run.store.rows(family->schema), [](const Row& row) {
                   return row.status == Status::failed;
                 });
      }
    }
    return failed ? 1 : 0;
  }

  const RunOptions& options_;
  const Families& families_;
  const Platform& platform_;
  Runner runner_;
  FittedPlan fitted_;
};

}  // namespace

int run_command(const RunOptions& options, const Families& families, const Platform& platform) {
  if (options.list_only) {
    for (const auto& family_plan : make_plan(families, {options.request}, options.quick)) {
      for (const auto& planned : family_plan.cases) std::cout << planned.name << "\n";
    }
    return 0;
  }
  catch_interrupts();
  RunCommand command(options, families, platform);
  return options.resume.empty() ? command.start() : command.resume();
}

}  // namespace stallmap
