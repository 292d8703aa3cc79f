// The input is one process's record file in a saved trace.
#include "fuzz.hpp"
#include "replay.hpp"
#include "support/errors.hpp"
#include "trace/readers/symbols.hpp"

namespace stallmap {
namespace {

using namespace trace;

Addresses addresses_in(const std::filesystem::path& file, Reading reading) {
  Addresses addresses;
  collect_addresses(read_process(file, reading), addresses);
  return addresses;
}

}  // namespace

void fuzz(std::string_view input) {
  static const FuzzedTrace replay;
  static const auto file = record_files(replay.folder()).at(0);
  save(file, input);
  // Writing the timeline costs several times as much as the analysis.
  const bool thorough = std::hash<std::string_view>{}(input) % 8 == 0;
  if (!replay.run(thorough) || !thorough) return;
  try {
    read_process(file, Reading::kHeaderOnly);
  } catch (const UsageError&) {
    return;  // the replay went on without it
  }
  require(addresses_in(file, Reading::kDefinitionsOnly) == addresses_in(file, Reading::kEverything),
          "the quick reading finds every address");
}

}  // namespace stallmap
