#include "trace/recorder/cupti_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "support/file.hpp"
#include "support/text.hpp"
#include "trace/recorder/loaded_binaries.hpp"

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kCuda12_4 = 22;
constexpr std::uint32_t kCuda14 = 140'000;
constexpr std::array kNames{"libcupti.so.13", "libcupti.so.12"};

Strings loaded_cuptis() {
  Strings paths;
  for (const LoadedBinary& binary : loaded_binaries()) {
    if (fs::path(binary.path).filename().native().starts_with("libcupti")) {
      paths.push_back(binary.path);
    }
  }
  return paths;
}

void add_pip_folders(Strings& folders, const fs::path& packages) {
  for (const char* folder : {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib"}) {
    add_unique(folders, (packages / folder).string());
  }
}

/// Where pip puts CUPTI, in each folder of packages that the program has loaded code from.
void add_package_folders(Strings& folders) {
  constexpr std::string_view kPackages = "-packages/";
  for (const LoadedBinary& binary : loaded_binaries()) {
    const std::size_t found = binary.path.rfind(kPackages);
    if (found == std::string::npos) continue;
    add_pip_folders(folders, binary.path.substr(0, found + kPackages.size()));
  }
}

/// The same for the environment that stallmap is installed in, which serves programs that are not
/// Python. The recorder is in its `lib/stallmap`, and its packages in `lib/python3.N`.
void add_own_package_folders(Strings& folders) {
  Dl_info recorder{};
  if (dladdr(&kNames, &recorder) == 0) return;
  const fs::path lib = fs::path(recorder.dli_fname).parent_path().parent_path();
  std::error_code error;
  for (fs::directory_iterator entry(lib, error), end; entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with("python")) continue;
    for (const char* packages : {"site-packages", "dist-packages"}) {
      add_pip_folders(folders, entry->path() / packages);
    }
  }
}

void add_toolkit_folders(Strings& folders) {
  const std::array<const char*, 3> toolkits{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                                            "/usr/local/cuda"};
  for (const char* toolkit : toolkits) {
    if (toolkit == nullptr || *toolkit != '/') continue;
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      folders.push_back(fs::path(toolkit) / folder);
    }
  }
}

/// The program's run path, LD_LIBRARY_PATH and the system's folders.
void add_loader_folders(Strings& folders) {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return;
  std::vector<Dl_serinfo> space(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (dlinfo(program, RTLD_DI_SERINFO, space.data()) != 0) return;
  const Dl_serpath* paths = space.front().dls_serpath;
  for (unsigned index = 0; index < sizes.dls_cnt; ++index) {
    folders.emplace_back(paths[index].dls_name);
  }
}

/// The loader's cache ends with the paths of all its libraries.
void add_cached_folders(Strings& folders) {
  std::ifstream cache("/etc/ld.so.cache", std::ios::binary);
  for (std::string text; std::getline(cache, text, '\0');) {
    const std::size_t name = text.rfind("/libcupti.so.");
    if (text.starts_with('/') && name != std::string::npos) folders.push_back(text.substr(0, name));
  }
}

template <class Item>
Item item_at(const std::string& image, std::size_t offset) {
  if (offset > image.size() || image.size() - offset < sizeof(Item)) {
    throw std::runtime_error("it is not a whole library");
  }
  Item item{};
  image.copy(reinterpret_cast<char*>(&item), sizeof item, offset);
  return item;
}

/// Turns the soname `libcupti.so.N` into `cupti.so.N`.
void change_soname(std::string& image) {
  const auto header = item_at<Elf64_Ehdr>(image, 0);
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = item_at<Elf64_Phdr>(image, header.e_phoff + index * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (std::size_t done = 0; done < segment.p_filesz; done += sizeof(Elf64_Dyn)) {
      auto entry = item_at<Elf64_Dyn>(image, segment.p_offset + done);
      if (entry.d_tag != DT_SONAME) continue;
      entry.d_un.d_val += std::string_view("lib").size();
      std::memcpy(&image[segment.p_offset + done], &entry, sizeof entry);
    }
  }
}

/// The loader answers a request for a soname with whatever it has loaded under that name. So the
/// recorder loads a copy in memory, under a soname that nobody asks for.
void* load_private_copy(const std::string& path) {
  std::string image = read_text(path);
  change_soname(image);
  // Passing the limit would raise SIGXFSZ in the program.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && image.size() > limit.rlim_cur) {
    throw std::runtime_error("it is larger than `ulimit -f` allows");
  }
  // It stays open, so that no other library is ever loaded through the same path.
  const int copy = memfd_create("stallmap-cupti", MFD_CLOEXEC);
  if (copy < 0 || write(copy, image.data(), image.size()) != std::ssize(image)) {
    throw std::system_error(errno, std::generic_category(), "cannot copy it");
  }
  // A debugger reads this path too, and would take `self` for itself.
  const std::string alias = fs::canonical("/proc/self") / "fd" / std::to_string(copy);
  set_true_path(alias, path);
  return dlopen(alias.c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

std::vector<std::string> cupti_candidates() {
  if (Strings own = loaded_cuptis(); !own.empty()) return own;
  Strings folders;
  add_package_folders(folders);
  add_loader_folders(folders);
  if (*STALLMAP_CUPTI_FOLDER != '\0') folders.emplace_back(STALLMAP_CUPTI_FOLDER);
  add_own_package_folders(folders);
  add_cached_folders(folders);
  add_toolkit_folders(folders);
  Strings paths;
  for (const std::string& folder : folders) {
    for (const char* name : kNames) {
      std::error_code missing;
      const std::string path = fs::canonical(fs::path(folder) / name, missing);
      if (!missing) add_unique(paths, path);
    }
  }
  return paths;
}

CuptiLibrary open_cupti(const std::string& path) {
  CuptiLibrary library{contains(loaded_cuptis(), path)
                           ? dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)
                           : load_private_copy(path)};
  if (library.handle == nullptr) {
    const char* reason = dlerror();
    throw std::runtime_error(reason == nullptr ? "it does not load" : reason);
  }
  const auto get_version =
      reinterpret_cast<int (*)(std::uint32_t*)>(dlsym(library.handle, "cuptiGetVersion"));
  if (get_version == nullptr || get_version(&library.version) != 0) {
    throw std::runtime_error("it does not tell its version");
  }
  if (library.version < kCuda12_4 || library.version >= kCuda14) {
    throw std::runtime_error("it has API version " + std::to_string(library.version) +
                             ", and stallmap needs the CUPTI of CUDA 12.4 to 13.x");
  }
  return library;
}

}  // namespace stallmap::trace
