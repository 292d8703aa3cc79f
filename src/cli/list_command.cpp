#include "cli/list_command.hpp"

#include <iostream>

namespace stallmap {
namespace {

void print_overview(const Plan& plan) {
  std::vector<Strings> table = {{"family", "cases", "question", "axes"}};
  for (const auto& [family, cases] : plan) {
    Strings axes;
    for (const auto* axis : family->schema.axes) axes.push_back(axis->name);
    table.push_back({family->schema.name, std::to_string(cases.size()), family->schema.question,
                     join(axes, ", ")});
  }
  std::cout << format_table(table, 40) << "\n`stallmap list FAMILY` shows its values and cases.\n";
}

void print_family(const FamilyPlan& plan) {
  const Schema& schema = plan.family->schema;
  std::vector<Strings> axes = {{"axis", "meaning", "default values"}};
  for (const auto* axis : schema.axes) {
    Strings values;
    for (const auto& value : listed_values(schema, *axis)) {
      std::erase(values.emplace_back(axis->display(value)), ' ');
    }
    axes.push_back({axis->name, axis->description, join(values, ", ")});
  }
  std::vector<Strings> results = {{"result", "meaning"}};
  for (const auto* column : schema.results) results.push_back({column->name, column->description});
  std::cout << schema.name << ": " << schema.question << "\n\n"
            << format_table(axes, 42) << "\n"
            << format_table(results, 76) << "\n"
            << plan.cases.size() << " cases:\n";
  for (const auto& planned : plan.cases) std::cout << planned.name << "\n";
}

}  // namespace

int list_command(const Request& request, const Families& families) {
  const Plan plan = make_plan(families, {request}, false);
  if (request.everything()) {
    print_overview(plan);
    return 0;
  }
  for (const auto& family_plan : plan) {
    if (&family_plan != &plan.front()) std::cout << "\n";
    print_family(family_plan);
  }
  return 0;
}

}  // namespace stallmap
