#include "harness/target.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>
#include <filesystem>
#include <random>

#include "harness/messages.hpp"
#include "host/driver_library.hpp"

namespace stallmap {
namespace {

namespace fs = std::filesystem;

const std::string kLibraryPath = "LD_LIBRARY_PATH";
const std::string kVisibleDevices = "CUDA_VISIBLE_DEVICES";

bool starts_assignment(const std::string& text) {
  const auto end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
  return end != 0 && end != std::string::npos && text[end] == '=';
}

Variant parse_variant(const std::string& argument) {
  const auto colon = argument.find(':');
  Variant variant{argument.substr(0, colon), {}};
  const std::string settings = colon == std::string::npos ? "" : argument.substr(colon + 1);
  if (colon == std::string::npos || slug(variant.name) != variant.name ||
      !(settings.empty() || starts_assignment(settings))) {
    throw UsageError("--variant takes NAME: or NAME:VARIABLE=VALUE,VARIABLE=VALUE, with letters, " +
                     std::string("digits, dots and dashes in the name, not '") + argument + "'");
  }
  if (settings.empty()) return variant;
  std::string variable;
  for (const auto& part : split(settings, ',')) {
    if (starts_assignment(part)) {
      variable = part.substr(0, part.find('='));
      variant.environment[variable] = part.substr(variable.size() + 1);
    } else {
      *variant.environment[variable] += "," + part;
    }
  }
  return variant;
}

std::optional<std::string> value_in(const Environment& changes, const std::string& variable) {
  if (changes.contains(variable)) return changes.at(variable);
  const char* inherited = std::getenv(variable.c_str());
  return inherited != nullptr ? std::optional<std::string>(inherited) : std::nullopt;
}

// The variant's folders go first; the inherited ones may hold libraries that stallmap needs.
Environment environment_of(const Variant& variant) {
  Environment environment = variant.environment;
  const auto inherited = value_in({}, kLibraryPath);
  if (environment.contains(kLibraryPath) && inherited && !inherited->empty()) {
    *environment[kLibraryPath] += ":" + *inherited;
  }
  return environment;
}

Json probe(int device, const Variant& variant) {
  try {
    ChildProcess child(kProbeRole, environment_of(variant));
    child.channel().send(std::to_string(device));
    if (const auto line = child.channel().receive(std::chrono::minutes(2))) return decode(*line);
    throw UsageError("The CUDA driver crashed or hung while starting (" + child.end() + ").");
  } catch (const UsageError& error) {
    if (variant.name.empty()) throw;
    throw UsageError("Variant " + variant.name + ": " + error.what());
  }
}

void require_intended_driver(const Variant& variant, const fs::path& loaded,
                             const std::map<fs::path, const Variant*>& earlier) {
  const auto own_folders = [](Environment changes) { return changes[kLibraryPath]; };
  const auto folders = own_folders(variant.environment);
  const auto twin = earlier.find(loaded);
  if (twin != earlier.end() && own_folders(twin->second->environment) != folders) {
    throw UsageError(fmt::format(
        "Variants {} and {} differ in {} but both load the driver {}. The other driver's folder "
        "needs a libcuda.so.1.",
        twin->second->name, variant.name, kLibraryPath, loaded.string()));
  }
  if (!folders) return;
  for (const auto& folder : split(*folders, ':')) {
    std::error_code missing;
    if (fs::equivalent(fs::path(folder) / "libcuda.so.1", loaded, missing)) return;
  }
  throw UsageError(fmt::format("Variant {} loaded the driver {}, not a libcuda.so.1 in {}.",
                               variant.name, loaded.string(), *folders));
}

Json describe(const Topology& topology) {
  const Placement near = find_placement(topology, kNear);
  Json nodes = Json::object();
  for (const auto& [id, node] : topology.nodes) {
    nodes[std::to_string(id)] = {{"cpus", format_ids(node.cpus)},
                                 {"distance", topology.gpu_node ? Json(node.distance) : Json()}};
  }
  return {{"gpu_node", topology.gpu_node ? Json(*topology.gpu_node) : Json()},
          {"worker_cpus", format_ids(near.cpus)},
          {"worker_memory_node", near.memory_node < 0 ? Json() : Json(near.memory_node)},
          {"nodes", nodes}};
}

Json take(Json& object, const char* key) {
  Json value = object.at(key);
  object.erase(key);
  return value;
}

}  // namespace

std::vector<Variant> parse_variants(const Strings& arguments) {
  std::vector<Variant> variants;
  Strings names;
  for (const auto& argument : arguments) {
    const Variant& variant = variants.emplace_back(parse_variant(argument));
    if (contains(names, variant.name)) throw UsageError("Two variants are named " + variant.name);
    names.push_back(variant.name);
  }
  if (variants.empty()) variants.emplace_back();
  return variants;
}

std::vector<Target> find_targets(const Platform& platform, int device,
                                 const std::vector<Variant>& variants) {
  const std::string pair = fresh_pair();
  std::vector<Target> targets;
  std::map<fs::path, const Variant*> drivers;
  for (const auto& variant : variants) {
    Json facts = probe(device, variant);
    const fs::path library = take(facts, "library").get<std::string>();
    require_intended_driver(variant, library, drivers);
    drivers[library] = &variant;
    const auto [version, build_id] = identify_driver(library);
    facts["driver"].update({{"user_mode", version}, {"build_id", build_id}});

    facts.update(platform.monitor(address_in(facts)), true);
    facts["state_before"] = take(facts, "state");
    facts["variant"] = variant.name.empty() ? Json() : Json{{"name", variant.name}, {"pair", pair}};
    const auto topology = Topology::read(platform.sysfs, facts["gpu"]["pci_bus_id"]);
    facts["numa"] = describe(topology);
    const int devices = take(facts, "devices");
    const Json free_bytes = take(facts, "free_bytes");

    Environment environment = environment_of(variant);
    const auto visible = value_in(environment, kVisibleDevices);
    environment[kVisibleDevices] =
        visible ? split(*visible, ',').at(device) : std::to_string(device);
    targets.push_back({environment, facts, devices,
                       free_bytes.is_null() ? facts["gpu"]["memory_bytes"] : free_bytes, topology});
  }
  return targets;
}

void require_same_setup(const Json& manifest, const Target& target) {
  Json now = target.facts;
  now["stallmap_version"] = STALLMAP_VERSION;
  for (const char* path :
       {"/stallmap_version", "/host", "/gpu/uuid", "/driver/user_mode", "/driver/build_id",
        "/driver/kernel_mode", "/runtime", "/settings", "/numa/worker_memory_node"}) {
    const Json::json_pointer key(path);
    const Json then = manifest.contains(key) ? manifest.at(key) : Json();
    if (then == now.at(key)) continue;
    throw UsageError(
        fmt::format("Cannot resume: {} was {} in that run and is {} now. Start a new run.",
                    path + 1, dump(then), dump(now.at(key))));
  }
}

Descriptor claim_gpu(const Target& target) {
  // An abstract socket's name is a lock that works across users and leaves no file behind.
  const std::string uuid = target.facts.at("gpu").at("uuid");
  sockaddr_un address{.sun_family = AF_UNIX};
  ("stallmap-" + uuid).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Descriptor claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(claim.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 &&
      errno == EADDRINUSE) {
    throw UsageError(
        "Another stallmap run is measuring this GPU, and two at once would disturb "
        "each other's results. Try again when it has ended.");
  }
  return claim;
}

std::string fresh_pair() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace stallmap
