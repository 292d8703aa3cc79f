#pragma once

#include <csignal>

namespace stallmap::trace {

/// While it lives, every signal that can be blocked waits to be asked for.
class HeldSignals {
 public:
  HeldSignals() {
    sigfillset(&all_);
    sigprocmask(SIG_BLOCK, &all_, &mask_before_);
    child_action_before_ = std::signal(SIGCHLD, SIG_DFL);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    discard();
    restore();
  }

  [[nodiscard]] const sigset_t& all() const { return all_; }

  /// Forgets those that are waiting.
  void discard() const {
    const timespec at_once{};
    while (sigtimedwait(&all_, nullptr, &at_once) > 0) {
    }
  }

  /// For a forked child, which is to have things as this process was given them.
  void restore() const {
    std::signal(SIGCHLD, child_action_before_);
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  }

  /// Lets `signal` take its usual effect on this process.
  static void undergo(int signal) {
    sigset_t one;
    sigset_t before;
    sigemptyset(&one);
    sigaddset(&one, signal);
    std::raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, &before);
    sigprocmask(SIG_SETMASK, &before, nullptr);
  }

 private:
  sigset_t all_{};
  sigset_t mask_before_{};
  void (*child_action_before_)(int) = nullptr;
};

constexpr bool is_terminal_stop(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

}  // namespace stallmap::trace
