#pragma once

#include <filesystem>
#include <functional>

#include "support/file.hpp"
#include "trace/launch/program.hpp"
#include "trace/model/period.hpp"

namespace stallmap::trace {

/// What tells the recorder to record only this window. It also clears an outer trace's.
Variables window_variables(const Window& window);

/// Reports from a process of its own as soon as the windows of all that record into a folder have
/// closed, while the program runs on. Make it just before the program starts.
class WindowWatch {
 public:
  WindowWatch(const HeldSignals& signals, const std::filesystem::path& folder,
              const std::function<void()>& report);
  WindowWatch(const WindowWatch&) = delete;
  WindowWatch& operator=(const WindowWatch&) = delete;
  ~WindowWatch() { stop(); }

  /// Ends the watch, after any report that it has begun. True if it has reported, and no process
  /// has begun to record since.
  bool stop();

 private:
  const HeldSignals& signals_;
  std::filesystem::path folder_;
  pid_t watcher_ = 0;
  Descriptor news_;
};

}  // namespace stallmap::trace
