// A process that nobody means to signal. It tells `stallmap trace`, on the socket that is its
// standard input, of each signal that reaches it all the same. signal_relay.hpp says why.

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

int main() {
  // It starts with all of them blocked.
  sigset_t all;
  sigfillset(&all);
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  const auto report = [](int signal) { send(STDIN_FILENO, &signal, sizeof signal, MSG_NOSIGNAL); };
  std::array<pollfd, 2> sources{{{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}}};
  for (;;) {
    if (poll(sources.data(), sources.size(), -1) < 0) continue;
    for (signalfd_siginfo signal{}; read(signals, &signal, sizeof signal) > 0;) {
      report(static_cast<int>(signal.ssi_signo));
    }
    if (sources[0].revents == 0) continue;
    char question = 0;
    if (read(STDIN_FILENO, &question, 1) <= 0) return 0;
    report(0);  // that is all so far
  }
}
