#include "cli/last_words.hpp"

#include <fmt/format.h>

namespace stallmap {
namespace {

// The rest of a screen belongs to the results.
constexpr std::size_t kMostProblems = 2;

std::string describe(const Sharpness& sharpness, const std::string& folder) {
  if (sharpness.timings == 0) return "";
  std::string figure =
      fmt::format("A later run can be judged to {:.0f}% on {}% of timings.\n",
                  Sharpness::kWithin * 100, sharpness.settled * 100 / sharpness.timings);
  if (sharpness.suffices()) return figure;
  return figure +
         "That is too few for a baseline. While this driver is still installed, add evidence "
         "with:\n"
         "  stallmap run --settle 30 --resume " +
         shell_word(folder) + "\n";
}

}  // namespace

std::string describe(const Target& target) {
  const Json& facts = target.facts;
  const Json& variant = facts.at("variant");
  return fmt::format("{}{}, driver {}",
                     variant.is_null() ? "" : variant.at("name").get<std::string>() + ": ",
                     facts.at("gpu").at("name").get<std::string>(),
                     facts.at("driver").at("user_mode").get<std::string>());
}

Sharpness record_sharpness(const Plan& plan, RunStore& store) {
  Sharpness sharpness;
  for (const auto& [family, cases] : plan)
    sharpness.add(family->schema, store.rows(family->schema));
  store.manifest()["sharpness"] = {{"within", Sharpness::kWithin},
                                   {"timings", sharpness.timings},
                                   {"settled", sharpness.settled}};
  store.save();
  return sharpness;
}

std::string last_words(const Plan& plan, Run& run, const Sharpness& sharpness,
                       bool headlines_only) {
  std::string text;
  std::vector<Row> all_rows;
  for (const auto& [family, cases] : plan) {
    const Schema& schema = family->schema;
    const auto& rows = run.store.rows(schema);
    all_rows.insert(all_rows.end(), rows.begin(), rows.end());
    if (!headlines_only) {
      text += fmt::format("\n{}: {}\n\n{}", schema.name, schema.question,
                          family->summary(schema, rows));
    } else if (family->headline) {
      text += (text.empty() ? "\n" : "") + family->headline(schema, rows);
    }
  }
  const std::string troubles = problems(all_rows, headlines_only ? kMostProblems : SIZE_MAX);
  const Json& manifest = run.store.manifest();
  // A quick run is no baseline, and a variant is judged against its partner.
  const bool is_baseline = manifest.at("quick") == false && manifest.at("variant").is_null();
  const std::string folder = run.store.folder().string();
  return text + "\n" + troubles + (is_baseline ? describe(sharpness, folder) : "") +
         describe(run.target) + "\nRun: " + folder + "\n";
}

}  // namespace stallmap
