#pragma once

#include <cstddef>
#include <string>

#include "support/json.hpp"

namespace stallmap {

/// The manifest's `host`, `cpu`, `os` and `settings`, as this process sees them.
Json host_facts();

/// A line of /proc/self/status.
std::string process_status(const std::string& key);

/// What this process could still allocate, within its control groups' limits.
std::size_t available_host_bytes();

}  // namespace stallmap
