#include "trace/readers/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <fstream>
#include <random>

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void give_up(const fs::path& path) {
  const int error = errno;
  std::remove(draft_in(path.parent_path()).c_str());
  errno = error;
  throw_errno("write " + path.string());
}

}  // namespace

const std::string& invocation_id() {
  static const std::string id = [] {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
  }();
  return id;
}

fs::path draft_in(const fs::path& folder) {
  return folder / fmt::format(".stallmap-{}.part", invocation_id());
}

fs::path write_draft(const fs::path& path, const Writer& write) {
  fs::path draft = draft_in(path.parent_path());
  std::ofstream out(draft, std::ios::binary);
  if (out) write(out);
  if (out) out.close();
  if (!out) give_up(path);
  return draft;
}

void write_file(const fs::path& path, const Writer& write) {
  if (std::rename(write_draft(path, write).c_str(), path.c_str()) != 0) give_up(path);
}

bool move_if_free(const fs::path& from, const fs::path& to) {
  // Network file systems have no rename that refuses to replace, so the name is claimed first.
  const bool claimed =
      Descriptor(open(to.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)).valid();
  if (!claimed && errno == EEXIST) return false;
  if (!claimed || std::rename(from.c_str(), to.c_str()) != 0) give_up(to);
  return true;
}

Descriptor lock_folder(const fs::path& folder) {
  Descriptor lock(open((folder / ".stallmap-lock").c_str(),
                       O_CREAT | O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666));
  // Where locks do not work, no records are at risk: each file has a single writer.
  if (lock.valid()) flock(lock.get(), LOCK_EX);
  return lock;
}

}  // namespace stallmap::trace
