#include "trace/output/summary.hpp"

#include <fmt/format.h>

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
  void heading(std::string_view title) {
    text_ += '\n';
    line("{}", title);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void add_stall(Page& page, const StallSite& site, std::size_t rank) {
  page.heading(fmt::format("{}. {}", rank, headline_of(site)));
  for (const auto& [label, value] : details_of(site, kShownCallers)) {
    page.line("   {:<9}{}", label, value);
  }
}

void add_stalls(Page& page, const Findings& findings, std::size_t top) {
  page.heading(verdict_of(findings));
  const std::size_t shown = std::min(top, findings.stalls.size());
  for (std::size_t index = 0; index < shown; ++index) {
    add_stall(page, findings.stalls[index], index + 1);
  }
  if (shown < findings.stalls.size()) {
    page.heading(fmt::format("{} more: see --top, or stalls.csv with --out.",
                             findings.stalls.size() - shown));
  }
  if (const std::string set_up = set_up_of(findings); !set_up.empty()) page.heading(set_up);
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
  if (findings.records > 0) page.line("{}", coverage_of(findings));
  for (const std::string& note : findings.notes) page.line("{}", note);
  if (findings.records > 0) {
    add_stalls(page, findings, top);
    add_inventory(page, findings);
  }
  return page.text();
}

}  // namespace stallmap::trace
