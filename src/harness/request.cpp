#include "harness/request.hpp"

#include <set>

#include "harness/google_benchmark.hpp"
#include "host/host_facts.hpp"

namespace stallmap {
namespace {

// Placement is the worker's business and not the grids', so it multiplies whatever they give.
Strings take_placements(Choices& choices) {
  Strings places;
  for (const auto& typed : choices[kNuma.name]) add_unique(places, canonical_numa(typed));
  choices.erase(kNuma.name);
  return places;
}

std::vector<PlannedCase> in_each(const Strings& places, const Schema& schema,
                                 const std::vector<PlannedCase>& cases) {
  if (places.empty()) return cases;
  refuse_beyond_limit(places.size() * cases.size());
  std::vector<PlannedCase> placed;
  for (PlannedCase planned : cases) {
    for (const auto& place : places) {
      planned.point = planned.point.with(kNuma, place);
      planned.name = planned.point.name(schema.name, schema.axes);
      placed.push_back(planned);
    }
  }
  return placed;
}

std::vector<PlannedCase> requested_cases(const Families& families, const Request& request,
                                         bool quick) {
  std::vector<const Schema*> schemas;
  for (const auto& name : request.families)
    add_unique(schemas, &find_family(families, name).schema);
  if (request.families.empty()) {
    for (const auto& family : families) schemas.push_back(&family.schema);
  }
  Choices choices = parse_choices(request.set);
  const Strings places = take_placements(choices);
  auto swept = sweep(schemas, choices, !request.families.empty());

  std::vector<PlannedCase> cases;
  Strings names;
  for (std::size_t i = 0; i < schemas.size(); ++i) {
    // Whoever picks cases gets all that were picked.
    if (quick && choices.empty() && request.filter.empty()) {
      std::erase_if(swept[i],
                    [&](const auto& one) { return !schemas[i]->quick.admits(one.point); });
    }
    for (const auto& planned : in_each(places, *schemas[i], swept[i])) {
      names.push_back(cases.emplace_back(planned).name);
    }
  }
  names = filter_names(names, request.filter);
  const std::set<std::string> kept(names.begin(), names.end());
  std::erase_if(cases, [&](const PlannedCase& planned) { return !kept.contains(planned.name); });
  return cases;
}

}  // namespace

const Family& find_family(const Families& families, const std::string& name) {
  Strings names;
  for (const auto& family : families) {
    if (family.schema.name == name) return family;
    names.push_back(family.schema.name);
  }
  throw UsageError("'" + name + "' is not a family. Valid families: " + join(names, ", "));
}

bool FamilyPlan::fits_side_by_side(std::size_t workers, const Target& target) const {
  return target.facts.at("gpu").value("compute_mode", "default") == "default" &&
         has_room(footprint(), target.free_bytes / workers, available_host_bytes() / workers);
}

Json Request::to_json() const { return {{"families", families}, {"set", set}, {"filter", filter}}; }

Request Request::from_json(const Json& stored) {
  return {stored.at("families"), stored.at("set"), stored.at("filter")};
}

Plan make_plan(const Families& families, const std::vector<Request>& requests, bool quick) {
  std::map<std::string, std::vector<PlannedCase>> by_family;
  std::set<std::string> seen;
  for (const auto& request : requests) {
    for (auto& planned : requested_cases(families, request, quick)) {
      if (quick) planned.processes = 1;
      if (!seen.insert(planned.name).second) continue;
      by_family[split(planned.name, '/').front()].push_back(planned);
    }
  }
  Plan plan;
  for (const auto& family : families) {
    const auto found = by_family.find(family.schema.name);
    if (found != by_family.end()) plan.push_back({&family, found->second});
  }
  return plan;
}

Plan for_variants(Plan plan) {
  constexpr int kPairedProcesses = 10;
  for (auto& family_plan : plan) {
    for (auto& planned : family_plan.cases) {
      if (!planned.costly && planned.processes > 1) planned.processes = kPairedProcesses;
    }
  }
  return plan;
}

}  // namespace stallmap
