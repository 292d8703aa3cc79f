#include "replay.hpp"

#include "fuzz.hpp"
#include "support/csv.hpp"
#include "support/file.hpp"
#include "trace/output/summary.hpp"
#include "trace/output/tables.hpp"
#include "trace/output/timeline.hpp"
#include "trace/output/trace_folder.hpp"

namespace stallmap::trace {
namespace {

void check_times(const Findings& findings) {
  for (const StallSite& site : findings.stalls) {
    const double rounding = site.lost * 1e-9;
    require(std::min({site.waiting, site.staging, site.transfer, site.rest() + rounding}) >= 0,
            "the parts of a stall are within it");
    require(site.gain.value_or(0) >= 0 &&
                site.gain.value_or(0) <= findings.outlook.untraced_time * (1 + 1e-9),
            "a gain is within the run");
  }
  for (const Gain& gain : findings.gains) require(!gain.lines.empty(), "a finding names a line");
  for (const auto& [call, time] : findings.set_up.amounts) require(time >= 0, "set-up takes time");
}

void check_text(const std::string& text) {
  require(std::ranges::none_of(text,
                               [](unsigned char letter) { return letter < ' ' && letter != '\n'; }),
          "no control character reaches a terminal");
}

void check_table(const std::string& text, std::size_t rows) {
  check_text(text);
  Strings lines = split(text, '\n');
  lines.pop_back();
  require(lines.size() == 1 + rows, "a table has a line for each row");
  const std::size_t columns = parse_csv_line(lines[0]).size();
  for (const std::string& line : lines) {
    require(parse_csv_line(line).size() == columns, "a row has every column");
  }
}

void check_files(const std::filesystem::path& folder, const Findings& findings) {
  for (const char* file : {kFindingsFile, kTimelineFile}) {
    require(Json::accept(read_text(folder / file)), "the JSON is valid");
  }
  const std::array rows{findings.stalls.size(), findings.transfers.size(), findings.launches.size(),
                        findings.managed.size()};
  for (std::size_t table = 0; table < rows.size(); ++table) {
    check_table(read_text((folder / kTableNames.at(table)).string() + ".csv"), rows.at(table));
  }
}

}  // namespace

FuzzedTrace::FuzzedTrace() {
  std::filesystem::copy(SAVED_TRACE, folder());
  std::filesystem::remove(folder() / kFindingsFile);  // a replay would leave it alone
}

bool FuzzedTrace::run(bool with_out) const {
  Outcome outcome;
  try {
    const SavedTrace trace = open_trace(folder());
    const bool has_callers = !trace.invocations.front().manifest.callers.empty();
    outcome = analyse_trace(trace, has_callers ? "" : "busy",
                            with_out ? std::optional(folder()) : std::nullopt);
  } catch (const UsageError& refusal) {
    require(contains_any(refusal.what(), {folder().native(), "symbols"}),
            "a refusal names the cause");
    check_text(refusal.what());
    return false;
  }
  require(outcome.write_error.empty(), "the files are written");
  check_times(outcome.findings);
  check_text(summarize(outcome.findings, SIZE_MAX));
  if (with_out) check_files(folder(), outcome.findings);
  return true;
}

}  // namespace stallmap::trace
