#include <fmt/format.h>

#include "trace/findings/findings.hpp"

namespace stallmap::trace {
namespace {

std::string command_for(const StallSite& site, std::string_view measured) {
  if (measured.empty()) return "";
  if ((measured != "cudaMemcpy" && measured != "cudaMemcpyAsync") ||
      site.source == Memory::kUnknown || site.destination == Memory::kUnknown) {
    return fmt::format("stallmap run blocking --set call={}", measured);
  }
  const auto axis = [](Memory memory) {
    return name_of(memory == Memory::kArray ? Memory::kDevice : memory);
  };
  return fmt::format("stallmap run {} --set call={} --set src={} --set dst={}",
                     2 * site.waiting >= site.lost ? "blocking" : "transfer", measured,
                     axis(site.source), axis(site.destination));
}

}  // namespace

SiteAdvice advise(const StallSite& site) {
  const Advice& advice = site.advice != nullptr ? *site.advice : site.cause->advice;
  const std::string_view measured = rule_for(site.place.call).measured_as;
  const bool fits_use = site.place.use != nullptr && site.cause->group == CauseGroup::kOwnWait;
  SiteAdvice result{std::string(fits_use ? site.place.use->cure : advice.cure),
                    std::string(advice.condition),
                    advice.command == Advice::kSameCall ? command_for(site, measured)
                                                        : std::string(advice.command)};
  if (site.may_lack_room)
    result.condition += "; and the GPU has room for both, which this trace does not show";
  if (!measured.empty()) result.reference = "docs/calls.md#" + lower_case(std::string(measured));
  return result;
}

}  // namespace stallmap::trace
