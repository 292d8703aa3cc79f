#pragma once

#include <csignal>

namespace stallmap::probing {

/// While it lives, a signal's handler is skipped if the thread was interrupted inside one binary.
/// There can be one at a time, and the handler must be a plain function, as faulthandler's is.
class SignalFilter {
 public:
  /// `code` is any address in that binary.
  SignalFilter(int signal, const void* code);
  SignalFilter(const SignalFilter&) = delete;
  SignalFilter& operator=(const SignalFilter&) = delete;
  ~SignalFilter() { sigaction(signal_, &previous_, nullptr); }

 private:
  int signal_;
  struct sigaction previous_{};
};

}  // namespace stallmap::probing
