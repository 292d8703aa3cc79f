#pragma once

#include <filesystem>
#include <string>

namespace stallmap {

/// What a copy of libcuda says of itself. Its file's name proves nothing, and neither the driver
/// API nor NVML tells the user-mode version.
struct DriverLibrary {
  /// Such as "595.45.04". Failing that, "unknown-" and the start of `build_id`.
  std::string version;
  /// A digest of the file's bytes.
  std::string build_id;
};

DriverLibrary identify_driver(const std::filesystem::path& library);

}  // namespace stallmap
