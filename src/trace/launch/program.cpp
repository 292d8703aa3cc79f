#include "trace/launch/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "support/file.hpp"

namespace stallmap::trace {
namespace {

constexpr std::array kForwarded{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGABRT};

/// While it lives, the signals to forward and SIGCHLD are held for sigwaitinfo.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int signal : kForwarded) sigaddset(&held_, signal);
    sigaddset(&held_, SIGCHLD);
    sigprocmask(SIG_BLOCK, &held_, &mask_before_);
    child_action_before_ = std::signal(SIGCHLD, SIG_DFL);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    // The signal that ended the program may be waiting here too, and must not stop the report.
    const timespec at_once{};
    while (sigtimedwait(&held_, nullptr, &at_once) > 0) {
    }
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  }

  void restore_in_child() const {
    std::signal(SIGCHLD, child_action_before_);
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  }

  [[nodiscard]] siginfo_t next() const {
    siginfo_t signal{};
    while (sigwaitinfo(&held_, &signal) < 0) {
    }
    return signal;
  }

 private:
  sigset_t held_{};
  sigset_t mask_before_{};
  void (*child_action_before_)(int) = nullptr;
};

/// Returns only if the program could not be started.
void become(Strings command, const Variables& added) {
  for (const auto& [name, value] : added) setenv(name.c_str(), value.c_str(), 1);
  execvp(command.front().c_str(), c_strings(command).data());
}

pid_t start(const Strings& command, const Variables& added, const HeldSignals& signals) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
  const Descriptor failure(ends[0]);
  Descriptor report(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw_errno("start a process");
  int error = 0;
  if (child == 0) {
    signals.restore_in_child();
    become(command, added);
    error = errno;
    _exit(write(report.get(), &error, sizeof error) > 0 ? 1 : 2);
  }
  report = Descriptor();
  if (read(failure.get(), &error, sizeof error) <= 0) return child;
  waitpid(child, nullptr, 0);
  errno = error;
  throw_errno("run " + shell_word(command.front()));
}

}  // namespace

Ending run_program(const Strings& command, const Variables& added) {
  const HeldSignals signals;
  const pid_t child = start(command, added, signals);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const siginfo_t signal = signals.next();
    // The terminal signals the whole process group, so the program already has those. A hang-up
    // goes to the session's leader alone.
    const bool from_terminal =
        signal.si_code == SI_KERNEL && !(signal.si_signo == SIGHUP && getsid(0) == getpid());
    if (signal.si_signo != SIGCHLD && !from_terminal && signal.si_pid != child) {
      kill(child, signal.si_signo);
    }
  }
  return WIFSIGNALED(status) ? Ending{0, WTERMSIG(status)} : Ending{WEXITSTATUS(status), 0};
}

int pass_on(Ending ending) {
  if (ending.signal == 0) return ending.exit_status;
  std::fflush(nullptr);
  prctl(PR_SET_DUMPABLE, 0);  // the program's core dump is the one to keep
  std::signal(ending.signal, SIG_DFL);
  std::raise(ending.signal);
  return 128 + ending.signal;
}

}  // namespace stallmap::trace
