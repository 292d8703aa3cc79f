#include "trace/launch/injection.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "support/file.hpp"

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNvtxInjection = "NVTX_INJECTION64_PATH";

std::string loadable_recorder() {
  const fs::path path =
      (fs::read_symlink("/proc/self/exe").parent_path() / STALLMAP_RECORDER).lexically_normal();
  if (!fs::exists(path)) {
    throw UsageError(
        fmt::format("Cannot trace: {} is missing. It is built only where the CUDA "
                    "toolkit has CUPTI",
                    path.string()));
  }
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    throw UsageError(fmt::format(
        "Cannot trace: {}. Add the folder that holds CUPTI to LD_LIBRARY_PATH", dlerror()));
  }
  return path;
}

}  // namespace

Variables recording_variables(const fs::path& folder, bool light, const std::string& callers) {
  const std::string recorder = loadable_recorder();
  return {{kCudaInjection, recorder},
          {kNvtxInjection, recorder},
          {kFolderVariable, fs::absolute(folder)},
          {kLightVariable, light ? "1" : ""},
          {kCallersVariable, callers}};
}

bool is_being_profiled() {
  const char* library = std::getenv(kCudaInjection);
  return library != nullptr && *library != '\0';
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) throw UsageError("Cannot use the temporary folder (TMPDIR): " + error.message());
  std::string name = parent / "stallmap-trace-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("create a folder in " + parent.string());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace stallmap::trace
