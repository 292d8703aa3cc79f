#include "trace/readers/manifest.hpp"

#include <fmt/format.h>

#include <fstream>

#include "support/file.hpp"
#include "trace/format/limits.hpp"
#include "trace/readers/command_name.hpp"
#include "trace/readers/files.hpp"
#include "trace/readers/printable.hpp"
#include "trace/readers/whole_number.hpp"

namespace stallmap::trace {
namespace {

/// Copying or printing JSON recurses, so deep nesting would overflow the stack.
bool refuse_deep_nesting(int depth, Json::parse_event_t, const Json&) {
  constexpr int kDeepest = 32;
  if (depth > kDeepest) throw std::range_error("it is nested too deeply");
  return true;
}

constexpr std::string_view kNamePrefix = "trace-";
constexpr std::size_t kIdDigits = 16;

void read_format_2(const Json& json, Manifest& manifest) {
  json.at("id").get_to(manifest.id);
  json.at("rank").get_to(manifest.rank);
  json.at("host").get_to(manifest.host);
  json.at("left_running").get_to(manifest.left_running);
  json.at("sealed").get_to(manifest.sealed);
  json.at("peers").get_to(manifest.peers);
  for (const Json& file : json.at("files")) {
    auto& checksum = manifest.files[file.at(0).get<std::string>()];
    if (!file.at(1).is_null())
      checksum = std::strtoull(file[1].get<std::string>().c_str(), nullptr, 16);
  }
}

Json symbols_to_json(const Symbols& symbols) {
  Json json = Json::object();
  for (const auto& [binary, addresses] : symbols) {
    for (const auto& [address, places] : addresses) {
      for (const SourcePlace& place : places) {
        json[binary].push_back({address, place.function, place.file, place.line});
      }
    }
  }
  return json;
}

Symbols symbols_from_json(const Json& json) {
  Symbols symbols;
  for (const auto& [binary, rows] : json.items()) {
    for (const Json& row : rows) {
      symbols[binary][whole_number<std::uint64_t>(row.at(0))].push_back(
          {row.at(1).get<std::string>().substr(0, kLongestName),
           row.at(2).get<std::string>().substr(0, kLongestText),
           whole_number<std::uint64_t>(row.at(3))});
    }
  }
  return symbols;
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& path) {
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
  if (std::filesystem::file_size(path, ignored) > kLargestManifest) {
    throw UsageError(
        fmt::format("{} is past the limit of {} MiB", path.string(), kLargestManifest >> 20U));
  }
  try {
    const Json json = Json::parse(input, refuse_deep_nesting);
    if (!json.at("format").is_number_unsigned() || json["format"] < 1 || json["format"] > kFormat) {
      throw UsageError(fmt::format("{} has format {}, and this stallmap reads formats 1 to {}",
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
    if (json["format"] != 1) {
      read_format_2(json, manifest);
    } else {
      manifest.command = name_of_command(manifest.command, Files::kGone);
      manifest.sealed = manifest.ending.has_value();
    }
    return manifest;
  } catch (const Json::exception& error) {
    throw damaged(error);
  } catch (const std::range_error& error) {
    throw damaged(error);
  }
}

void write_manifest(const std::filesystem::path& file, const Manifest& manifest) {
  Json files = Json::array();
  for (const auto& [name, checksum] : manifest.files) {
    files.push_back(
        Json::array({name, checksum ? Json(fmt::format("{:016x}", *checksum)) : Json()}));
  }
  Json json{{"format", kFormat},
            {"stallmap_version", STALLMAP_VERSION},
            {"id", manifest.id},
            {"rank", manifest.rank},
            {"host", manifest.host},
            {"peers", manifest.peers},
            {"command", manifest.command},
            {"light", manifest.light},
            {"callers", manifest.callers},
            {"ending", nullptr},
            {"left_running", manifest.left_running},
            {"sealed", manifest.sealed},
            {"files", files},
            {"notes", manifest.notes},
            {"symbols", symbols_to_json(manifest.symbols)}};
  if (manifest.ending) {
    json["ending"] = {{"exit_status", manifest.ending->exit_status},
                      {"signal", manifest.ending->signal}};
  }
  write_file(file, [&](std::ostream& out) { out << dump(json) << '\n'; });
}

std::string manifest_name(const std::string& id, const char* extension) {
  return fmt::format("{}{}{}", kNamePrefix, id, extension);
}

std::string id_in_name(const std::filesystem::path& file) {
  const std::string stem = file.stem();
  const bool fits = stem.starts_with(kNamePrefix) &&
                    stem.size() == kNamePrefix.size() + kIdDigits &&
                    stem.find_first_not_of("0123456789abcdef", kNamePrefix.size()) == stem.npos &&
                    (file.extension() == ".json" || file.extension() == kRunningExtension);
  return fits ? stem.substr(kNamePrefix.size()) : "";
}

std::vector<std::filesystem::path> manifest_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().filename() == kManifestFile || !id_in_name(entry.path()).empty()) {
      files.push_back(entry.path());
    }
  }
  if (error) throw UsageError(fmt::format("Cannot read {}: {}", folder.string(), error.message()));
  std::ranges::sort(files, {}, [](const auto& file) { return std::pair(file.extension(), file); });
  return files;
}

}  // namespace stallmap::trace
