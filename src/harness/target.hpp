#pragma once

#include <string>
#include <vector>

#include "harness/platform.hpp"
#include "harness/process.hpp"
#include "host/placement.hpp"
#include "support/text.hpp"

namespace stallmap {

/// A named environment for workers: `--variant NAME:VARIABLE=VALUE,VARIABLE=VALUE`.
struct Variant {
  std::string name;
  Environment environment;
};

/// With no arguments, the one unnamed variant that changes nothing.
std::vector<Variant> parse_variants(const Strings& arguments);

inline GpuAddress address_in(const Json& facts) {
  return {facts.at("gpu").at("pci_bus_id"), facts.at("gpu").at("uuid")};
}

/// One GPU under one variant: what a run measures.
struct Target {
  /// Selects the GPU too, which workers then see as device 0.
  Environment environment;
  /// The manifest's description of the set-up.
  Json facts;
  int devices;
  std::size_t free_bytes;
  Topology topology;

  [[nodiscard]] GpuAddress gpu() const { return address_in(facts); }
};

/// Looks at `device` under each variant. Throws UsageError if it cannot be used, or if a variant
/// did not load the driver that it names.
std::vector<Target> find_targets(const Platform& platform, int device,
                                 const std::vector<Variant>& variants);

/// Throws UsageError, naming the difference, unless rows from `target` belong in this run.
void require_same_setup(const Json& manifest, const Target& target);

/// Keeps other stallmap runs off the GPU while it lives: each would disturb the other's timings.
Descriptor claim_gpu(const Target& target);

/// A token that no other run has.
std::string fresh_pair();

}  // namespace stallmap
