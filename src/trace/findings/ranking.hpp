#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace stallmap::trace {

/// Candidates for a cure, a bit for each.
using Cures = std::uint64_t;
inline constexpr std::size_t kMostCandidates = 64;

constexpr Cures only(std::size_t candidate) { return Cures{1} << candidate; }

/// The sets of candidates that are worth curing: one candidate, or several that hide each other.
/// `gain` is asked about one set many times. Give the likeliest candidates the lowest bits.
std::vector<Cures> worth_curing(std::size_t candidates, double smallest_gain,
                                const std::function<double(Cures)>& gain);

}  // namespace stallmap::trace
