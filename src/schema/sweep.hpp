#pragma once

#include <map>
#include <string>
#include <vector>

#include "schema/schema.hpp"

namespace stallmap {

constexpr std::size_t kMostCases = 20'000;

/// Throws UsageError for more than kMostCases.
void refuse_beyond_limit(std::size_t count);

struct PlannedCase {
  std::string name;
  Case point;
  int processes;
  bool timed;
  bool costly;
};

/// Axis name to the values that `--set` asked for, as typed.
using Choices = std::map<std::string, Strings>;

/// Reads `AXIS=V,V` arguments.
Choices parse_choices(const Strings& assignments);

/// Every value that the family's grids list for `axis`.
Strings listed_values(const Schema& schema, const AxisInfo& axis);

/// The cases of each of `schemas`, in the same order. A family that lacks a chosen axis
/// ignores that choice if `named` and is left out otherwise. Throws UsageError for an axis or value
/// that no case can take, and for more than kMostCases.
std::vector<std::vector<PlannedCase>> sweep(const std::vector<const Schema*>& schemas,
                                            const Choices& choices, bool named);

}  // namespace stallmap
