#include "trace/saved/manifest.hpp"

#include <fmt/format.h>

#include <fstream>

#include "support/file.hpp"
#include "trace/saved/printable.hpp"
#include "trace/saved/whole_number.hpp"

namespace stallmap::trace {
namespace {

/// Copying or printing JSON recurses, so deep nesting would overflow the stack.
bool refuse_deep_nesting(int depth, Json::parse_event_t, const Json&) {
  constexpr int kDeepest = 32;
  if (depth > kDeepest) throw std::range_error("it is nested too deeply");
  return true;
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kManifestFile;
  const auto damaged = [&](const std::exception& error) {
    return UsageError(fmt::format("{} is damaged: {}", path.string(), printable(error.what())));
  };
  std::error_code ignored;
  if (const auto status = std::filesystem::status(path, ignored);
      exists(status) && !is_regular_file(status)) {
    throw UsageError(path.string() + " is not a file");
  }
  std::ifstream input(path);
  if (!input) throw_errno(fmt::format("read {} as a saved trace", path.string()));
  try {
    const Json json = Json::parse(input, refuse_deep_nesting);
    if (json.at("format") != kFormat) {
      throw UsageError(fmt::format("{} has format {}, and this stallmap reads format {}",
                                   path.string(), printable(dump(json["format"])), kFormat));
    }
    Manifest manifest;
    json.at("command").get_to(manifest.command);
    json.at("light").get_to(manifest.light);
    json.at("callers").get_to(manifest.callers);
    json.at("notes").get_to(manifest.notes);
    if (const Json& ending = json.at("ending"); !ending.is_null()) {
      manifest.ending = {whole_number<std::uint8_t>(ending.at("exit_status")),
                         whole_number<std::uint8_t>(ending.at("signal"))};
    }
    manifest.symbols = symbols_from_json(json.at("symbols"));
    return manifest;
  } catch (const Json::exception& error) {
    throw damaged(error);
  } catch (const std::range_error& error) {
    throw damaged(error);
  }
}

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest) {
  Json json{{"format", kFormat},           {"stallmap_version", STALLMAP_VERSION},
            {"command", manifest.command}, {"light", manifest.light},
            {"callers", manifest.callers}, {"ending", nullptr},
            {"notes", manifest.notes},     {"symbols", symbols_to_json(manifest.symbols)}};
  if (manifest.ending) {
    json["ending"] = {{"exit_status", manifest.ending->exit_status},
                      {"signal", manifest.ending->signal}};
  }
  write_file(folder / kManifestFile, [&](std::ostream& out) { out << dump(json) << '\n'; });
}

void add_symbols(const std::filesystem::path& folder, Manifest& manifest) {
  Addresses addresses;
  for (const auto& file : record_files(folder)) {
    collect_addresses(read_process(file, Reading::kDefinitionsOnly), addresses);
  }
  Resolution resolution = resolve_symbols(addresses);
  manifest.symbols = std::move(resolution.symbols);
  if (resolution.lacks_addr2line) {
    manifest.notes.emplace_back("Files and lines need addr2line: install binutils.");
  }
}

void write_file(const std::filesystem::path& path,
                const std::function<void(std::ostream&)>& write) {
  const std::filesystem::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  std::ofstream out(draft, std::ios::binary);
  if (out) write(out);
  if (out) out.close();
  if (!out || std::rename(draft.c_str(), path.c_str()) != 0) {
    const int error = errno;
    std::remove(draft.c_str());
    errno = error;
    throw_errno("write " + path.string());
  }
}

}  // namespace stallmap::trace
