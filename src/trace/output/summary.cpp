#include "trace/output/summary.hpp"

#include <fmt/format.h>

#include "trace/analysis/thresholds.hpp"
#include "trace/output/advice.hpp"
#include "trace/output/wording.hpp"
#include "trace/saved/printable.hpp"

namespace stallmap::trace {
namespace {

constexpr std::size_t kShownCallers = 2;

class Page {
 public:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_ += printable(fmt::format(format, std::forward<Values>(values)...)) + '\n';
  }
  void field(std::string_view label, const std::string& value) {
    if (!value.empty()) line("   {:<9}{}", label, value);
  }
  void heading(std::string_view title) {
    text_ += '\n';
    line("{}", title);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string direction(Memory source, Memory destination) {
  if (source == Memory::kUnknown) return std::string(name_of(destination));
  return fmt::format("{} to {}", name_of(source), name_of(destination));
}

std::string split_of(const StallSite& site) {
  Strings parts;
  const auto add = [&](double time, std::string_view what) {
    if (time > 0) parts.push_back(fmt::format("{} {}", format_time(time), what));
  };
  add(site.waiting, "waiting for earlier GPU work");
  add(site.staging, "staging");
  add(site.transfer, "transfer");
  add(site.rest(), "other");
  return join(parts, ", ");
}

std::string cause_of(const StallSite& site) {
  std::string name(name_of(site.cause));
  if (site.evidence == Evidence::kNone) return name;
  return name + (site.evidence == Evidence::kRecorded ? " (recorded by CUPTI)"
                                                      : " (inferred from intervals)");
}

void add_stall(Page& page, const StallSite& site, std::size_t rank) {
  page.heading(fmt::format("{}. {} in {}: {}", rank, format_time(site.lost), site.place.call,
                           cause_of(site)));
  page.field("where", site.place.site.describe());
  page.field("through", site.place.through);
  for (std::size_t index = 0; index < std::min(kShownCallers, site.place.callers.size()); ++index) {
    page.field("from", site.place.callers[index].describe());
  }
  page.field("range", leaders(site.ranges));
  page.field("calls",
             fmt::format("{}, median {}, max {}{}", site.durations.values.size(),
                         format_time(site.durations.median()), format_time(site.durations.max()),
                         site.never_returned ? ", and the last never returned" : ""));
  if (site.bytes != 0) {
    page.field("bytes", format_bytes(site.bytes) + ", " + direction(site.source, site.destination));
  }
  page.field("time", split_of(site));
  page.field("behind", leaders(site.awaited));
  page.field("held by", leaders(site.holders));
  const Advice advice = advise(site);
  page.field("cure", advice.cure);
  page.field("see", advice.command);
}

void add_stalls(Page& page, const Findings& findings, std::size_t top) {
  double lost = 0;
  for (const StallSite& site : findings.stalls) lost += site.lost;
  page.heading(findings.stalls.empty()
                   ? fmt::format("No stalls: no call site lost {}.", format_time(kSmallestFinding))
                   : fmt::format("Host time lost: {} at {}", format_time(lost),
                                 counted(findings.stalls.size(), "call site")));
  const std::size_t shown = std::min(top, findings.stalls.size());
  for (std::size_t index = 0; index < shown; ++index) {
    add_stall(page, findings.stalls[index], index + 1);
  }
  if (shown < findings.stalls.size()) {
    page.heading(fmt::format("{} more: see --top, or stalls.csv with --out.",
                             findings.stalls.size() - shown));
  }
  if (!findings.set_up.amounts.empty()) {
    double total = 0;
    for (const auto& entry : findings.set_up.amounts) total += entry.second;
    page.heading(fmt::format("One-time set-up, not blamed: {} in {}", format_time(total),
                             leaders(findings.set_up)));
  }
}

std::string origin_of(const Place& place) {
  return fmt::format("{} from {}{}{}", place.call, place.site.describe(),
                     place.through.empty() ? "" : ", through ", place.through);
}

void add_inventory(Page& page, const Findings& findings) {
  page.heading(findings.transfers.empty() ? "No copies or memsets."
                                          : "Copies and memsets: count, bytes, GPU time");
  for (const TransferSite& site : findings.transfers) {
    page.line("{:>8} {:>9} {:>9}  {} {}: {}", site.count, format_bytes(site.bytes),
              format_time(site.gpu_time), site.what, direction(site.source, site.destination),
              origin_of(site.place));
  }
  if (!findings.managed.empty()) page.heading("Managed memory: count, bytes");
  for (const ManagedTraffic& traffic : findings.managed) {
    page.line("{:>8} {:>9}  {}{}{}", traffic.count,
              traffic.bytes == 0 ? "" : format_bytes(traffic.bytes), name_of(traffic.kind),
              traffic.during.empty() ? "" : " during ", traffic.during);
  }
  if (findings.wanted_kernel.empty()) return;
  page.heading(fmt::format("{} of kernels named like {}",
                           findings.launches.empty() ? "No launches" : "Launches",
                           shell_word(findings.wanted_kernel)));
  for (const LaunchSite& site : findings.launches) {
    page.line("{:>8}  {}: {}", site.count, kernel_label(site.kernel), origin_of(site.place));
  }
}

}  // namespace

std::string summarize(const Findings& findings, std::size_t top) {
  Strings words;
  for (const std::string& word : findings.command) words.push_back(shell_word(word));
  Page page;
  page.line("stallmap: {}{}trace of {}", findings.partial ? "PARTIAL " : "",
            findings.light ? "light " : "", join(words, " "));
  if (findings.records > 0) {
    page.line("{} recorded in {} by {}; {} dropped", counted(findings.calls, "CUDA call"),
              format_time(findings.recorded_time), counted(findings.processes, "process"),
              counted(findings.dropped, "record"));
  }
  for (const std::string& note : findings.notes) page.line("{}", note);
  if (findings.records > 0) {
    add_stalls(page, findings, top);
    add_inventory(page, findings);
  }
  return page.text();
}

}  // namespace stallmap::trace
