#include "harness/room.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "support/errors.hpp"

namespace stallmap {
namespace {

std::size_t bytes_in(const Footprint& footprint) {
  std::size_t total = 0;
  for (const auto& [buffer, bytes] : footprint) total += bytes;
  return total;
}

std::set<Cells> default_points(const Schema& schema) {
  std::set<Cells> points;
  const auto swept = sweep({&schema}, {}, true);
  for (const auto& planned : swept.front()) points.insert(planned.point.values);
  return points;
}

// Names the axes on which this case's need depends.
std::string advice(const Family& family, const Case& point) {
  Strings options;
  for (const auto* axis : family.schema.axes) {
    if (!axis->numeric() || !point.has(*axis)) continue;
    Case least = point;
    least.values[axis->name] = std::to_string(axis->minimum);
    if (bytes_in(family.footprint(least)) < bytes_in(family.footprint(point))) {
      options.push_back("--set " + axis->name + "=...");
    }
  }
  return options.empty() ? "" : " Ask for less with " + join(options, " or ");
}

void fit_family(const FamilyPlan& plan, std::size_t device_free, std::size_t host_free,
                FittedPlan& fitted) {
  FamilyPlan& kept = fitted.fitting.emplace_back(plan);
  if (has_room(plan.footprint(), device_free, host_free)) return;

  const Family& family = *plan.family;
  const auto defaults = default_points(family.schema);
  std::vector<std::pair<std::size_t, const PlannedCase*>> by_size;
  for (const auto& planned : plan.cases) {
    by_size.emplace_back(bytes_in(family.footprint(planned.point)), &planned);
  }
  std::ranges::sort(by_size);
  Footprint held;
  std::set<std::string> left_out;
  for (const auto& [bytes, planned] : by_size) {
    const Footprint own = family.footprint(planned->point);
    Footprint with_others = held;
    widen(with_others, own);
    const auto together = shortage(with_others, device_free, host_free);
    if (!together) {
      held = with_others;
      continue;
    }
    const std::string reason = shortage(own, device_free, host_free)
                                   .value_or("beside the family's smaller cases " + *together);
    Cells unplaced = planned->point.values;
    unplaced.erase(kNuma.name);
    if (!defaults.contains(unplaced)) {
      throw UsageError(planned->name + " will not fit: " + reason + "." +
                       advice(family, planned->point));
    }
    fitted.too_large.push_back({&family.schema, *planned, reason});
    left_out.insert(planned->name);
  }
  std::erase_if(kept.cases, [&](const PlannedCase& one) { return left_out.contains(one.name); });
}

}  // namespace

FittedPlan fit_plan(const Plan& plan, const Target& target, std::size_t host_free) {
  if (const auto why = shortage({}, target.free_bytes, host_free)) {
    throw UsageError("Even a worker without buffers will not fit: " + *why + ".");
  }
  FittedPlan fitted;
  for (const auto& family_plan : plan) {
    for (const auto& planned : family_plan.cases) {
      if (planned.point.has(kNuma)) find_placement(target.topology, planned.point[kNuma]);
    }
    fit_family(family_plan, target.free_bytes, host_free, fitted);
  }
  return fitted;
}

void record_misfits(const FittedPlan& plan, RunStore& store) {
  std::vector<std::pair<const Schema*, Row>> missing;
  for (const auto& [schema, planned, reason] : plan.too_large) {
    std::set<int> present;
    bool measured = false;
    for (const auto& row : store.rows(*schema)) {
      if (row.name != planned.name) continue;
      present.insert(row.process);
      measured = measured || row.status != Status::unsupported;
    }
    for (int process = 0; process < planned.processes; ++process) {
      if (present.contains(process)) continue;
      // A shortage that passes must not spoil the processes already measured.
      if (measured) throw UsageError(planned.name + " will not fit now: " + reason + ".");
      missing.emplace_back(schema, Row::without_results(planned.name, process, Status::unsupported,
                                                        "too little memory: " + reason));
    }
  }
  for (const auto& [schema, row] : missing) store.append(*schema, row);
  store.save();
}

}  // namespace stallmap
