#include "trace/launch/injection.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "support/file.hpp"
#include "trace/readers/files.hpp"

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecorder = "libstallmap_recorder.so";

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

}  // namespace

fs::path private_file(const std::string& name) {
  fs::path path =
      (fs::read_symlink("/proc/self/exe").parent_path() / STALLMAP_PRIVATE_FOLDER / name)
          .lexically_normal();
  if (fs::exists(path)) return path;
  throw UsageError(
      fmt::format("Cannot trace: {} is missing{}", path.string(),
                  name == kRecorder ? ". It is built only where the CUDA toolkit has CUPTI" : ""));
}

Variables recording_variables(const fs::path& folder, bool light, const std::string& callers) {
  const std::string recorder = private_file(kRecorder);
  if (dlopen(recorder.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    throw UsageError(fmt::format("Cannot trace: {}", dlerror()));
  }
  Variables variables{{kCudaInjection, recorder},
                      {kFolderVariable, fs::absolute(folder)},
                      {kInvocationVariable, invocation_id()},
                      {kLightVariable, light ? "1" : ""},
                      {kCallersVariable, callers}};
  if (!is_set(kNvtxInjection)) variables[kNvtxInjection] = recorder;
  return variables;
}

bool is_being_profiled() { return is_set(kCudaInjection); }

TemporaryFolder::TemporaryFolder() {
  const fs::path parent = is_set("TMPDIR") ? std::getenv("TMPDIR") : "/tmp";
  std::string name = parent / "stallmap-trace-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("create a folder in " + parent.string());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!kept_) fs::remove_all(path_, ignored);
}

}  // namespace stallmap::trace
