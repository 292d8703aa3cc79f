// Each line of the input is the argument of one `--set`.
#include <set>

#include "fuzz.hpp"
#include "schema/sweep.hpp"
#include "support/errors.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

enum class Side { kHost, kPinned, kDevice };

const auto call = choice_axis("call", "");
const auto src = choice_axis<Side>("src", "", {"host", "pinned", "device"});
const auto bytes = number_axis("bytes", "", "bytes", 1, GiB);
const auto few_bytes = number_axis("bytes", "", "bytes", 0, KiB);
const auto threads = number_axis("threads", "", "threads", 1, 64);

const Schema kCopies{
    .name = "copies",
    .axes = {&call, &src, &bytes},
    .grids = {Grid{}.only(call, {"copy"}).over(src, {Side::kHost}).over(bytes, {1, KiB}),
              Grid{}.only(call, {"copy2d"}).over(src, {Side::kPinned}).over(bytes, {MiB}),
              Grid{}.only(call, {"launch"}).only(bytes, {8, 16}).preferring(bytes, {8})}};
const Schema kCrowds{.name = "crowds",
                     .axes = {&call, &few_bytes, &threads},
                     .grids = {Grid{}
                                   .over(call, {"launch"})
                                   .over(few_bytes, {0})
                                   .over(threads, {1, 2})
                                   .where([](const Case& point) { return point[threads] != 3; })}};
const std::vector kSchemas{&kCopies, &kCrowds};

void check_case(const Schema& schema, const PlannedCase& planned, const Choices& choices) {
  require(Case::from_name(planned.name).values == planned.point.values,
          "a worker reads the case back from its name");
  require(std::ranges::all_of(planned.name, [](char letter) { return letter >= ' '; }),
          "a case's name is one line of text");
  for (const auto& [name, value] : planned.point.values) {
    const AxisInfo& axis = *schema.find_axis(name);
    require(axis.canonical(axis.display(value)) == value, "a value is valid as it is shown");
    const auto means_value = [&](const std::string& typed) {
      return axis.numeric() ? parse_size(typed) == parse_count(value) : typed == value;
    };
    require(!choices.contains(name) || std::ranges::any_of(choices.at(name), means_value),
            "a case has only values that were asked for");
  }
}

/// Nothing if the choices are refused.
std::optional<std::set<std::string>> case_names(const Strings& assignments, bool named) {
  Choices choices;
  std::vector<std::vector<PlannedCase>> cases;
  try {
    choices = parse_choices(assignments);
    cases = sweep(kSchemas, choices, named);
  } catch (const UsageError&) {
    return std::nullopt;
  }
  std::set<std::string> names;
  for (std::size_t family = 0; family < kSchemas.size(); ++family) {
    require(cases.at(family).size() <= kMostCases, "a family's cases are bounded");
    for (const PlannedCase& planned : cases[family]) {
      check_case(*kSchemas[family], planned, choices);
      require(names.insert(planned.name).second, "no case comes twice");
    }
  }
  require(!names.empty(), "accepted choices select something");
  return names;
}

}  // namespace

void fuzz(std::string_view input) {
  for (const bool named : {false, true}) {
    Strings assignments = split(input, '\n');
    const auto names = case_names(assignments, named);
    if (!names) continue;
    const Choices choices = parse_choices(assignments);
    if (!choices.contains(bytes.name)) continue;
    assignments.push_back("bytes=000" + choices.at(bytes.name).front());
    const auto again = case_names(assignments, named);
    require(!again || again == names, "a value spelt twice selects nothing more");
  }
}

}  // namespace stallmap
