#include "harness/request.hpp"

#include <set>

#include "harness/google_benchmark.hpp"

namespace stallmap {
namespace {

std::vector<PlannedCase> requested_cases(const Families& families, const Request& request) {
  std::vector<const Schema*> schemas;
  for (const auto& name : request.families)
    add_unique(schemas, &find_family(families, name).schema);
  if (request.families.empty()) {
    for (const auto& family : families) schemas.push_back(&family.schema);
  }
  const auto swept = sweep(schemas, parse_choices(request.set), !request.families.empty());

  std::vector<PlannedCase> cases;
  Strings names;
  for (const auto& family_cases : swept) {
    for (const auto& planned : family_cases) names.push_back(cases.emplace_back(planned).name);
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

Json Request::to_json() const { return {{"families", families}, {"set", set}, {"filter", filter}}; }

Request Request::from_json(const Json& stored) {
  return {stored.at("families"), stored.at("set"), stored.at("filter")};
}

Plan make_plan(const Families& families, const std::vector<Request>& requests, bool quick) {
  std::map<std::string, std::vector<PlannedCase>> by_family;
  std::set<std::string> seen;
  for (const auto& request : requests) {
    for (auto& planned : requested_cases(families, request)) {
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

}  // namespace stallmap
