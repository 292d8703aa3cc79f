#include "schema/sweep.hpp"

#include <set>

#include "support/errors.hpp"

namespace stallmap {
namespace {

std::vector<Case> product(const Choices& values) {
  std::vector<Case> points(1);
  for (const auto& [axis, options] : values) {
    refuse_beyond_limit(points.size() * options.size());
    std::vector<Case> longer;
    for (const auto& point : points) {
      for (const auto& option : options) longer.emplace_back(point).values[axis] = option;
    }
    points = std::move(longer);
  }
  return points;
}

// The grid's cases that agree with `wanted`. An open numeric axis takes any value; an open word
// axis leaves its defaults only when `widen`.
std::vector<Case> matching(const Grid& grid, const Case& wanted, bool widen) {
  for (const auto& [axis, value] : wanted.values) {
    const auto found = grid.dimensions.find(axis);
    if (found == grid.dimensions.end()) return {};
    const auto& dimension = found->second;
    const bool takes_any = dimension.open && (widen || dimension.axis->numeric());
    const bool takes_back = widen && contains(dimension.dropped, value);
    if (!takes_any && !takes_back && !contains(dimension.values, value)) return {};
  }
  Choices values;
  for (const auto& [axis, dimension] : grid.dimensions) values[axis] = dimension.values;
  for (const auto& [axis, value] : wanted.values) values[axis] = {value};
  auto points = product(values);
  for (const auto& applies : grid.conditions) {
    std::erase_if(points, [&](const Case& point) { return !applies(point); });
  }
  return points;
}

std::vector<PlannedCase> sweep_family(const Schema& schema, const Choices& choices) {
  std::vector<PlannedCase> cases;
  std::set<std::string> names;
  for (const auto& wanted : product(choices)) {
    bool matched = false;
    for (const bool widen : {false, true}) {
      if (matched) break;
      for (const auto& grid : schema.grids) {
        for (const auto& point : matching(grid, wanted, widen)) {
          matched = true;
          const auto name = point.name(schema.name, schema.axes);
          if (!names.insert(name).second) continue;
          cases.push_back({name, point, grid.processes, grid.timed, grid.is_costly});
        }
      }
    }
    refuse_beyond_limit(cases.size());
  }
  return cases;
}

// Families may give one axis name different values, so a value needs only one family to take it.
class ChoiceLedger {
 public:
  explicit ChoiceLedger(const Choices& choices) : choices_(choices) {}

  Choices for_family(const Schema& schema) {
    Choices own;
    for (const auto& [name, typed_values] : choices_) {
      const auto* axis = schema.find_axis(name);
      if (axis == nullptr) continue;
      auto& values = own[name];
      for (const auto& typed : typed_values) {
        try {
          values.push_back(axis->canonical(typed));
          canonical_[{name, typed}] = values.back();
        } catch (const UsageError& error) {
          refusals_[{name, typed}] = error.what();
        }
      }
    }
    asked_.emplace_back(&schema, own);
    return own;
  }

  void note_used(const std::vector<PlannedCase>& cases) {
    for (const auto& planned : cases) {
      used_.insert(planned.point.values.begin(), planned.point.values.end());
    }
  }

  void require_all_used() const {
    for (const auto& [name, typed_values] : choices_) {
      for (const auto& typed : typed_values) {
        if (!canonical_.contains({name, typed})) throw UsageError(refusals_.at({name, typed}));
      }
    }
    Strings hints;
    bool all_used = true;
    for (const auto& [choice, value] : canonical_) {
      const auto& [name, typed] = choice;
      if (used_.contains({name, value})) continue;
      all_used = false;
      const Strings others = alternatives(name);
      if (others.empty()) continue;
      hints.push_back("No case has " + name + "=" + typed +
                      (choices_.size() > 1 ? " with the other choices. Those have: "
                                           : ". The cases here have: ") +
                      join(others, ", "));
    }
    if (all_used) return;
    throw UsageError(hints.empty()
                         ? "No case has these choices together: see `stallmap list FAMILY`."
                         : join(hints, "\n"));
  }

 private:
  // The values that an axis has in the cases that the other choices select.
  [[nodiscard]] Strings alternatives(const std::string& name) const {
    Strings values;
    for (auto [schema, others] : asked_) {
      if (others.erase(name) == 0) continue;
      for (const auto& planned : sweep_family(*schema, others)) {
        const auto value = planned.point.values.find(name);
        if (value == planned.point.values.end()) continue;
        add_unique(values, schema->find_axis(name)->display(value->second));
      }
    }
    return values;
  }

  using Choice = std::pair<std::string, std::string>;
  const Choices& choices_;
  std::map<Choice, std::string> canonical_;
  std::map<Choice, std::string> refusals_;
  std::set<Choice> used_;
  std::vector<std::pair<const Schema*, Choices>> asked_;
};

void require_known_axes(const std::vector<const Schema*>& schemas, const Choices& choices) {
  Strings known;
  for (const auto* schema : schemas) {
    for (const auto* axis : schema->axes) add_unique(known, axis->name);
  }
  for (const auto& [name, values] : choices) {
    if (contains(known, name)) continue;
    throw UsageError("'" + name + "' is not an axis here. Valid axes: " + join(known, ", "));
  }
}

}  // namespace

void refuse_beyond_limit(std::size_t count) {
  if (count <= kMostCases) return;
  throw UsageError("--set asks for more than " + std::to_string(kMostCases) +
                   " cases in one family. Ask for fewer values.");
}

Choices parse_choices(const Strings& assignments) {
  Choices choices;
  for (const auto& assignment : assignments) {
    const auto equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw UsageError("--set takes AXIS=VALUE,VALUE, not '" + assignment + "'");
    }
    auto& values = choices[trim(assignment.substr(0, equals))];
    const Strings typed = split(assignment.substr(equals + 1), ',');
    refuse_beyond_limit(values.size() + typed.size());
    for (const auto& part : typed) {
      const std::string value = trim(part);
      if (value.empty()) throw UsageError("--set " + assignment + " has an empty value");
      if (value.size() == 3 && value.starts_with('0') && value[1] != '.') {
        throw UsageError("--set " + assignment + ": a comma separates values, so write numbers " +
                         "without thousands separators");
      }
      add_unique(values, value);
    }
  }
  return choices;
}

Strings listed_values(const Schema& schema, const AxisInfo& axis) {
  Strings values;
  for (const auto& grid : schema.grids) {
    const auto found = grid.dimensions.find(axis.name);
    if (found == grid.dimensions.end()) continue;
    for (const auto& value : found->second.values) add_unique(values, value);
  }
  if (axis.numeric()) {
    std::sort(values.begin(), values.end(), [](const auto& left, const auto& right) {
      return std::stoull(left) < std::stoull(right);
    });
  }
  return values;
}

std::vector<std::vector<PlannedCase>> sweep(const std::vector<const Schema*>& schemas,
                                            const Choices& choices, bool named) {
  require_known_axes(schemas, choices);
  ChoiceLedger ledger(choices);
  std::vector<std::vector<PlannedCase>> cases;
  for (const auto* schema : schemas) {
    const Choices own = ledger.for_family(*schema);
    const bool wanted = named || own.size() == choices.size();
    cases.push_back(wanted ? sweep_family(*schema, own) : std::vector<PlannedCase>{});
    ledger.note_used(cases.back());
  }
  ledger.require_all_used();
  return cases;
}

}  // namespace stallmap
