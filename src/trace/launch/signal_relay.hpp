#pragma once

#include <sys/signalfd.h>

#include <vector>

#include "support/file.hpp"
#include "trace/launch/held_signals.hpp"
#include "trace/readers/manifest.hpp"

namespace stallmap::trace {

/// Sees that a signal reaches the program exactly once.
///
/// One that was sent to stallmap alone must be passed on. One that was sent to its process group,
/// or to every process of a job, has reached the program already. Nothing in a signal tells the two
/// apart, so an idle process, a witness, stands beside the program: what it got too is not passed
/// on.
class SignalRelay {
 public:
  /// Make it just before the program starts.
  SignalRelay(const HeldSignals& held, const Strings& command);

  /// Relays until the program ends.
  Ending follow(pid_t program);

 private:
  struct Timed {
    signalfd_siginfo signal;
    Nanoseconds until;
  };

  void wait_for_news() const;
  void take_news(bool ask);
  void read_own_signals();
  void cancel(int signal);
  void keep_one(int signal);
  void pass_on_until(Nanoseconds time);

  Descriptor signals_;
  Descriptor in_group_;
  Descriptor out_of_group_;  // speaks for a program that has left stallmap's process group
  pid_t program_ = 0;
  std::vector<Timed> received_;   // and waiting for a witness
  std::vector<Timed> witnessed_;  // and not yet received
  std::vector<int> early_;        // received before there was a program
  int requested_stop_ = 0;
};

}  // namespace stallmap::trace
