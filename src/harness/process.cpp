#include "harness/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <thread>

#include "harness/interrupt.hpp"
#include "support/size.hpp"
#include "support/text.hpp"

namespace stallmap {
namespace {

constexpr int kChannelDescriptor = 3;

Strings changed_environment(const Environment& changes) {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = split(*entry, '=').front();
    // Google Benchmark reads its flags from these, and would then repeat or skip cases.
    if (!changes.contains(name) && !name.starts_with("BENCHMARK_")) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

}  // namespace

void Channel::send(const std::string& line) {
  const std::string text = line + "\n";
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t sent = ::send(socket_.get(), &text[done], text.size() - done, MSG_NOSIGNAL);
    if (sent < 0) return;
    done += static_cast<std::size_t>(sent);
  }
}

std::optional<std::string> Channel::receive(Micros limit) {
  // Counted in polls and not on a clock, so that time spent suspended by Ctrl-Z is no hang.
  constexpr auto kPoll = std::chrono::milliseconds(100);
  for (Micros left = limit; pending_.find('\n') == std::string::npos;) {
    throw_if_interrupted();
    if (closed_ || left < Micros(0)) return std::nullopt;
    pollfd watched{socket_.get(), POLLIN, 0};
    if (poll(&watched, 1, limit > Micros(0) ? kPoll.count() : 0) <= 0) {
      left -= kPoll;
      continue;
    }
    std::array<char, 4096> chunk{};
    const ssize_t count = read(socket_.get(), chunk.data(), chunk.size());
    closed_ = count <= 0;
    if (count > 0) pending_.append(chunk.data(), static_cast<std::size_t>(count));
  }
  std::string line = pending_.substr(0, pending_.find('\n'));
  pending_.erase(0, line.size() + 1);
  return line;
}

ChildProcess::ChildProcess(const std::string& role, const Environment& changes) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("start a worker");
  }
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor child_end(ends[1]);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, child_end.get(), kChannelDescriptor);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  // Its own process group keeps Ctrl-C from reaching the child and looking like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  Strings arguments = {"stallmap", std::string(kChildCommand), role, std::to_string(getpid())};
  Strings environment = changed_environment(changes);
  const int error = posix_spawn(&pid_, "/proc/self/exe", &files, &attributes,
                                c_strings(arguments).data(), c_strings(environment).data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  errno = error;
  if (error != 0) throw_errno("start a worker");
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) end();
}

std::string ChildProcess::end(Micros grace) {
  int status = 0;
  const Stopwatch waited;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (waited.elapsed() >= grace) kill(pid_, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  pid_ = 0;
  return WIFSIGNALED(status) ? std::string("signal: ") + strsignal(WTERMSIG(status))
                             : "exit status " + std::to_string(WEXITSTATUS(status));
}

std::size_t count_process_tree(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto process = parse_count(entry.path().filename().string());
    const std::string stat = process ? read_text(entry.path() / "stat") : "";
    // "pid (name) state parent ...", where the name may hold anything.
    if (const auto name_end = stat.rfind(')'); name_end != std::string::npos) {
      children.emplace(std::stoi(stat.substr(name_end + 4)), process.value_or(0));
    }
  }
  std::vector tree = {root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    for (auto child = children.extract(tree[i]); child; child = children.extract(tree[i])) {
      tree.push_back(child.mapped());
    }
  }
  return tree.size();
}

Channel attach_to_parent(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) throw UsageError("Only stallmap itself starts workers.");
  prctl(PR_SET_NAME, "stallmap");
  fcntl(kChannelDescriptor, F_SETFD, FD_CLOEXEC);
  return Channel(Descriptor(kChannelDescriptor));
}

}  // namespace stallmap
