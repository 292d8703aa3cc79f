#pragma once

// The answer that a trace gives. The terminal prints it, and findings.json stores it for the page.

#include "trace/findings/findings.hpp"

namespace stallmap::trace {

/// How busy the GPU was, what binds the program and what curing everything gains, or why the trace
/// cannot tell.
Strings lead_of(const Findings& findings);

/// What a cure gains, and whether it takes several lines.
std::string headline_of(const Gain& gain, const Findings& findings);

/// The facts about one line of a finding: those of its main row, and a summary of its others.
std::vector<std::pair<std::string, std::string>> details_of(const Gain& gain, std::size_t line,
                                                            const Findings& findings,
                                                            std::size_t most_callers);

/// The sites that say why work cannot overlap, where that is no fault.
bool is_explanation(const StallSite& site);

/// A sentence each for idle time with no call to blame, latent and harmless waits, start-up and
/// shutdown.
Strings asides_of(const Findings& findings);

}  // namespace stallmap::trace
