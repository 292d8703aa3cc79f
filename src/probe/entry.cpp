#include <pthread.h>

#include <atomic>
#include <csignal>
#include <stallmap/probe.hpp>
#include <stdexcept>
#include <thread>

#include "probe/judge.hpp"
#include "probe/wording.hpp"

namespace stallmap::probing {
namespace {

// Two at once would each wait for the other's gate.
std::atomic<bool> in_use = false;

probe_abi::Answer answer_to(const probe_abi::Request& request) {
  int runs = 0;
  const auto take = [&](bool (*step)(void*)) {
    // The caller has kept what was thrown, and throws it again.
    if (!step(request.data)) throw std::runtime_error("it threw an exception");
  };
  const auto call = [&] {
    ++runs;
    take(request.call);
  };
  const auto note_held = [&, caller = pthread_self()] {
    if (request.signal_when_held == 0) return;
    // Several, because a thread that polls can be looked at only at some moments.
    constexpr int kSignals = 4;
    for (int sent = 0; sent < kSignals; ++sent) {
      pthread_kill(caller, request.signal_when_held);
      // Time for the signal to reach a running thread before the gate opens.
      std::this_thread::sleep_for(Micros(150));
    }
  };
  try {
    const std::unique_ptr<Streams> streams = open_streams(request.stream);
    const Evidence evidence =
        judge(*streams, {[&] { take(request.prepare); }, call, note_held}, request.first_use);
    return verdict(evidence, streams->own_kind(), streams->device(), runs);
  } catch (const std::exception& error) {
    return no_verdict(error.what(), runs);
  }
}

}  // namespace
}  // namespace stallmap::probing

namespace stallmap::probe_abi {

extern "C" void stallmap_probe(const Request* request, Answer* answer) {
  if (probing::in_use.exchange(true)) {
    *answer = probing::no_verdict("another probe is running in this process", 0);
    return;
  }
  *answer = probing::answer_to(*request);
  probing::in_use = false;
}

}  // namespace stallmap::probe_abi
