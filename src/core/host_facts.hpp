#pragma once

#include <cstddef>
#include <string>

#include "core/json.hpp"

namespace stallmap {

/// The manifest's `host`, `cpu`, `numa`, `os` and `settings`, as this process sees them.
Json host_facts(const std::string& gpu_pci_bus_id);

/// What this process could still allocate, within its control group's limit.
std::size_t available_host_bytes();

}  // namespace stallmap
