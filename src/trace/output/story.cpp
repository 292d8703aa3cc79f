#include "trace/output/story.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "trace/analysis/thresholds.hpp"
#include "trace/output/advice.hpp"
#include "trace/output/wording.hpp"

namespace stallmap::trace {
namespace {

std::string with_share(double time, const Outlook& outlook) {
  return fmt::format("{} ({})", format_time(time), format_share(time, outlook.untraced_time));
}

std::string obstacle_of(const Findings& findings) {
  switch (findings.outlook.obstacle) {
    case Obstacle::kLight:
      return "A light trace has no kernels, so it cannot tell how busy the GPU was or what a cure "
             "would gain.";
    case Obstacle::kMissingRecords:
      return "Records are missing, so the trace cannot tell how busy the GPU was or what a cure "
             "would gain. If the program was killed, an earlier window can: see --duration.";
    default:
      return "No GPU work was recorded, so the trace cannot tell what a cure would gain.";
  }
}

std::string bound_of(const Outlook& outlook) {
  switch (outlook.bound) {
    case Bound::kGpu:
      return "The program is bound by the GPU.";
    case Bound::kStalls:
      return "The program is bound by stalls.";
    case Bound::kLaunches:
      return "The program is bound by launches: the GPU finishes work faster than the host queues "
             "it.";
    case Bound::kHostCode:
      return "The program is bound by its own host code, or by a wait outside CUDA.";
    case Bound::kInput:
      return "The program is bound by its input, which the host waits for outside CUDA.";
    case Bound::kUnknown:
      break;
  }
  return "The trace cannot tell what binds the program: the GPU waits for something that has no "
         "record.";
}

std::string advice_without_findings(const Findings& findings) {
  if (findings.partial) return "The trace is partial, so it cannot rule out other stalls.";
  if (std::ranges::any_of(findings.stalls,
                          [&](auto& site) { return has_unknown_gain(site, findings); })) {
    return "No cure is known to gain 1% and 1 ms, but the gain of some waits cannot be told.";
  }
  return "No wait of the host is worth curing. The tracer did not examine whether kernels and "
         "copies could overlap more, so the program may still have time to gain.";
}

void add_idle_time(Strings& asides, const Outlook& outlook) {
  const auto matters = [&](double time) { return time >= smallest_gain(outlook.untraced_time); };
  if (matters(outlook.idle_in_host_code)) {
    asides.push_back(fmt::format(
        "Idle with no call to blame: {} while the host was outside CUDA, until it reached {}",
        with_share(outlook.idle_in_host_code, outlook), leaders(outlook.idle_before)));
  }
  if (matters(outlook.idle_between_launches)) {
    asides.push_back(fmt::format(
        "Idle between launches: {} in pauses under {}. Fewer, larger kernels or a graph shorten "
        "them",
        with_share(outlook.idle_between_launches, outlook), format_time(kLongestLaunchGap)));
  }
  if (matters(outlook.idle_unexplained)) {
    asides.push_back(fmt::format(
        "Idle behind something that has no record, such as a host function or another process: {}",
        with_share(outlook.idle_unexplained, outlook)));
  }
}

/// The time that the chosen sites lost in a phase, and the site that lost most.
template <class Chosen>
std::string folded(const Findings& findings, Phase phase, Chosen is_chosen) {
  double lost = 0;
  std::size_t sites = 0;
  const StallSite* first = nullptr;
  for (const StallSite& site : findings.stalls) {
    if (site.lost_in(phase) <= 0 || !is_chosen(site)) continue;
    lost += site.lost_in(phase);
    ++sites;
    if (first == nullptr || site.lost_in(phase) > first->lost_in(phase)) first = &site;
  }
  if (first == nullptr) return "";
  const std::string behind = leaders(first->awaited);
  return fmt::format("{} at {}, {}in {} ({}) from {}{}{}", format_time(lost),
                     counted(sites, "call site"), sites == 1 ? "" : "most ", first->place.call,
                     name_of(first->cause), first->place.site.describe(),
                     behind.empty() ? "" : ", behind ", behind);
}

std::string latent_waits(const Findings& findings) {
  constexpr std::size_t kMostNamed = 6;
  Strings places;
  for (const StallSite& site : findings.stalls) {
    if (site.is_latent) add_unique(places, site.place.site.describe());
  }
  if (places.empty()) return "";
  if (const std::size_t count = places.size(); count > kMostNamed) {
    places.resize(kMostNamed);
    places.push_back(fmt::format("{} more", count - kMostNamed));
  }
  return fmt::format(
      "they would cost {} if host code were twice as fast, so trace again after a "
      "cure. They are in {}",
      with_share(findings.outlook.latent_gain, findings.outlook), join(places, ", "));
}

}  // namespace

Strings lead_of(const Findings& findings) {
  const Outlook& outlook = findings.outlook;
  if (findings.records == 0) return {};
  if (findings.has_window && findings.calls_in_period == 0) return {};
  if (!outlook.is_known()) return {obstacle_of(findings)};
  Strings lead{
      fmt::format("The GPU was busy for {} of the {}, which took {}{}.",
                  format_share(outlook.busy, outlook.time),
                  findings.has_window ? "window" : "steady state", format_time(outlook.time),
                  findings.processes > 1 ? " summed over the processes" : ""),
      bound_of(outlook),
      fmt::format("Curing every stall would gain {} of the {} that it would take untraced.",
                  with_share(outlook.gain, outlook), format_time(outlook.untraced_time))};
  if (findings.gains.empty()) lead.push_back(advice_without_findings(findings));
  if (!findings.gains.empty() && outlook.bound == Bound::kHostCode) {
    lead.emplace_back(
        "If the host waits there for a data loader or other input, cures gain less than "
        "predicted.");
  }
  return lead;
}

std::string headline_of(const Gain& gain, const Findings& findings) {
  const bool may_await_input = findings.outlook.bound == Bound::kHostCode;
  std::string amount =
      (may_await_input ? "Gain at most " : "Gain ") + with_share(gain.gain, findings.outlook);
  if (gain.lines.size() == 1) return amount;
  return fmt::format("{} from curing {} lines together", amount, gain.lines.size());
}

std::vector<std::pair<std::string, std::string>> details_of(const Gain& gain, std::size_t line,
                                                            const Findings& findings,
                                                            std::size_t most_callers) {
  const std::vector<std::size_t>& rows = gain.lines.at(line);
  const StallSite& main = findings.stalls.at(rows.front());
  auto details = details_of(main, most_callers);
  std::vector<std::pair<std::string, std::string>> more;
  double idle = 0;
  // A synchronization after a copy is only the copy's wait, so the copy's cure is the line's.
  const StallSite* cured = &main;
  for (const std::size_t row : rows) {
    const StallSite& site = findings.stalls.at(row);
    idle += site.gpu_idle.value_or(0);
    if (&site != &main) more.emplace_back("and", headline_of(site));
    if (cured->cause == Cause::kExplicitSynchronization && site.cause == Cause::kPageableCopy) {
      cured = &site;
    }
  }
  if (idle > 0)
    more.emplace_back("GPU idle", format_time(idle) + " during and just after these calls");
  if (gain.lines.size() > 1 && main.gain_alone) {
    more.emplace_back("alone", "gains " + with_share(*main.gain_alone, findings.outlook));
  }
  if (main.gain_batched) {
    more.emplace_back("batched",
                      fmt::format("alone gains {} if one operation replaces its inner loop",
                                  with_share(*main.gain_batched, findings.outlook)));
  }
  std::ranges::copy(advise(*cured).details(), std::back_inserter(more));
  std::erase_if(details,
                [](const auto& fact) { return fact.first == "cure" || fact.first == "see"; });
  details.insert(details.end(), more.begin(), more.end());
  return details;
}

bool has_unknown_gain(const StallSite& site, const Findings& findings) {
  if (site.finding != 0) return false;
  if (site.never_returned) return true;
  if (!findings.outlook.is_known()) return site.lost_in(Phase::kSteady) >= kSmallestFinding;
  // A process with no GPU work has no prediction, even if the others have.
  const double unknown = site.gpu_idle ? site.unseen : site.lost_in(Phase::kSteady);
  return unknown >= smallest_gain(findings.outlook.untraced_time);
}

Strings asides_of(const Findings& findings) {
  Strings asides;
  if (findings.outlook.is_known()) add_idle_time(asides, findings.outlook);
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) asides.push_back(label + text);
  };
  if (findings.outlook.is_known()) {
    add("Waits that gain nothing yet: ", latent_waits(findings));
    add("Harmless waits, whose cure would gain under 1% or 1 ms: ",
        folded(findings, Phase::kSteady, [&](const StallSite& site) {
          return site.finding == 0 && !site.is_latent && !has_unknown_gain(site, findings);
        }));
  }
  const auto any = [](const StallSite&) { return true; };
  add("Stalls in start-up, not ranked: ", folded(findings, Phase::kStartUp, any));
  add("Stalls in shutdown, not ranked: ", folded(findings, Phase::kShutdown, any));
  return asides;
}

}  // namespace stallmap::trace
