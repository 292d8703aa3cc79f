#pragma once

#include <pthread.h>

#include <csignal>

namespace stallmap::trace {

/// For the calling thread, while it lives.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Runs `Body(argument)` in a detached thread that never takes a signal meant for the program.
template <auto Body, class Argument>
void start_own_thread(Argument& argument) {
  const BlockedSignals blocked;  // the new thread inherits the mask
  pthread_t thread{};
  const auto body = [](void* pointer) -> void* {
    Body(*static_cast<Argument*>(pointer));
    return nullptr;
  };
  if (pthread_create(&thread, nullptr, body, &argument) == 0) pthread_detach(thread);
}

}  // namespace stallmap::trace
