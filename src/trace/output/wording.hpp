#pragma once

#include <array>
#include <string>

#include "trace/findings/findings.hpp"

namespace stallmap::trace {

/// Three significant digits and a unit.
std::string format_time(double nanoseconds);
std::string format_bytes(std::uint64_t bytes);
/// In percent.
std::string format_share(double part, double whole);

/// `1 call`, `2 calls`.
std::string counted(std::uint64_t count, std::string_view noun);

/// The few largest names, with their shares if there are several.
std::string leaders(const Tally& tally);

/// The library code that the site's calls went through, with shares if it differs among them.
std::string through_of(const StallSite& site);

// The terminal prints what follows, and findings.json stores it for the page.

/// The parts of a stall's time: each one's column in the tables, and its name for people.
inline constexpr std::array<std::pair<const char*, const char*>, 4> kParts{
    {{"waiting_us", "waiting for earlier GPU work"},
     {"staging_us", "staging"},
     {"transfer_us", "transfer"},
     {"rest_us", "other"}}};

/// `device to pageable`, or only the destination of a memset.
std::string direction(Memory source, Memory destination);

/// The cause, with its evidence.
std::string cause_of(const StallSite& site);

/// The time lost, the call and the cause.
std::string headline_of(const StallSite& site);

/// The facts about a site, each with its label, with at most `most_callers` of its callers.
std::vector<std::pair<std::string, std::string>> details_of(const StallSite& site,
                                                            std::size_t most_callers);

/// Its cure, the condition of that, and where to read more, each with its label.
std::vector<std::pair<std::string, std::string>> advice_of(const StallSite& site);

/// How much was recorded, and how much dropped.
std::string coverage_of(const Findings& findings);

/// The time lost in all, or that none was.
std::string verdict_of(const Findings& findings);

/// Empty if there was none.
std::string set_up_of(const Findings& findings);

}  // namespace stallmap::trace
