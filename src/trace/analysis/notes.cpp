// Everything that makes a trace less than the whole story.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "trace/analysis/analysis.hpp"

namespace stallmap::trace {
namespace {

bool allocates_managed_memory(const Process& process) {
  return std::ranges::any_of(process.functions, [](const auto& function) {
    return function.second.name.ends_with("Managed");
  });
}

/// Launches into a graph being captured run nothing, so with capture there is no telling.
std::size_t launches_without_record(const Process& process, const WorkIndex& work) {
  if (process.light || std::ranges::any_of(process.functions, [](const auto& function) {
        return contains_any(function.second.name, {"BeginCapture"});
      })) {
    return 0;
  }
  return static_cast<std::size_t>(std::ranges::count_if(process.calls, [&](const auto& call) {
    return process.function(call).kind == CallKind::kKernelLaunch && call.failed == 0 &&
           work.queued_by(call).empty();
  }));
}

}  // namespace

void Analysis::add_notes(const Context& context) {
  const Process& process = context.process;
  const auto note = [&](const std::string& text) {
    findings_.partial = true;
    findings_.notes.push_back(
        process.pid == 0 ? fmt::format("A process: {}.", text)
                         : fmt::format("Process {} ({}): {}.", process.pid, process.program, text));
  };
  if (!process.problem.empty()) {
    note(process.problem);
  } else if (!process.finished) {
    note("it did not exit normally, or is still running, so its last GPU work may be missing");
  } else if (const std::size_t missing = launches_without_record(process, context.work);
             missing > 0 && process.dropped == 0) {
    note(fmt::format(
        "{} launches have no GPU record: they were unfinished at exit, or another profiler "
        "took the records",
        missing));
  }
  if (process.damaged) note("its file is cut short or damaged, and was read up to there");
  if (process.dropped > 0) note(fmt::format("{} records were dropped", process.dropped));
  if (allocates_managed_memory(process) &&
      std::ranges::count(process.managed, ManagedKind::kNotCounted, &ManagedRecord::kind) > 0) {
    add_unique<std::string>(findings_.notes,
                            "CUPTI cannot count managed-memory faults or migrations here.");
  }
}

void Analysis::add_closing_notes() {
  Strings notes = manifest_.notes;
  if (!manifest_.ending) {
    findings_.partial = true;
    notes.emplace_back("stallmap was stopped before the program ended.");
  } else if (const int signal = manifest_.ending->signal; signal != 0) {
    findings_.partial = true;
    notes.push_back(
        fmt::format("The program was ended by signal {} ({}).", signal, strsignal(signal)));
  }
  if (findings_.processes == 0) {
    notes.emplace_back(
        "Nothing was recorded: the program never started CUDA, or cleared its environment first.");
  }
  if (findings_.wanted_kernel != manifest_.callers && !findings_.wanted_kernel.empty()) {
    notes.push_back(
        "Callers are recorded only for the kernel named while tracing: trace again "
        "with --callers " +
        shell_word(findings_.wanted_kernel) + ".");
  }
  findings_.notes.insert(findings_.notes.begin(), notes.begin(), notes.end());
}

}  // namespace stallmap::trace
