#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "support/clock.hpp"
#include "support/file.hpp"

namespace stallmap {

/// Changes to the inherited environment. No value removes the variable.
using Environment = std::map<std::string, std::optional<std::string>>;

/// Lines of text between a process and its child.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Does nothing if the other side has gone; `receive` then says so.
  void send(const std::string& line);

  /// Nothing after `limit`, or once the other side has gone. Throws Interrupted.
  std::optional<std::string> receive(Micros limit);

  [[nodiscard]] bool closed() const { return closed_; }

 private:
  Descriptor socket_;
  std::string pending_;
  bool closed_ = false;
};

/// This program started again in a role. It is killed when this object is destroyed, and by the
/// kernel if the thread that started it dies.
class ChildProcess {
 public:
  ChildProcess(const std::string& role, const Environment& changes);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  [[nodiscard]] Channel& channel() { return channel_; }

  [[nodiscard]] pid_t pid() const { return pid_; }

  /// Lets the child leave by itself for `grace`, then kills it. Says how it ended.
  std::string end(Micros grace = {});

 private:
  pid_t pid_ = 0;
  Channel channel_{Descriptor()};
};

/// A process, its children, their children, and so on.
std::size_t count_process_tree(pid_t root);

/// The first argument of a child's command line. Its role and its parent's pid follow.
constexpr std::string_view kChildCommand = "--child";

/// The child's side: ties this process's life to its parent's.
Channel attach_to_parent(pid_t parent);

}  // namespace stallmap
