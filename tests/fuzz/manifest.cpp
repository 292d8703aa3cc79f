// The input is a saved trace's manifest.
#include "trace/readers/manifest.hpp"

#include "fuzz.hpp"
#include "replay.hpp"
#include "support/file.hpp"

void stallmap::fuzz(std::string_view input) {
  using namespace trace;
  static const FuzzedTrace replay;
  const std::filesystem::path file = replay.folder() / kManifestFile;
  save(file, input);
  if (!replay.run()) return;
  const auto rewritten = [&] {
    write_manifest(file, read_manifest(file));
    return read_text(file);
  };
  const std::string first = rewritten();
  require(rewritten() == first, "a manifest reads back as written");
}
