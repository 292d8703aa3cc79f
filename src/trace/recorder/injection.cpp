// The library's entry point: the driver loads it through CUDA_INJECTION64_PATH.

#include <pthread.h>
#include <semaphore.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "trace/recorder/activities.hpp"
#include "trace/recorder/call_recorder.hpp"
#include "trace/recorder/cupti_api.hpp"
#include "trace/recorder/sudden_exit.hpp"

namespace stallmap::trace {
namespace {

/// A killed program's last call is timed up to the last beat.
constexpr Nanoseconds kHeartbeat = 25'000'000;
/// It loses the GPU records since the last flush, but no call.
constexpr unsigned kBeatsPerFlush = 8;
constexpr unsigned kBeatsPerLightFlush = 40;
/// A thread that ends the process from a signal handler may hold a lock that the flush needs.
constexpr Nanoseconds kLongestLastFlush = 2'000'000'000;

struct Recorder {
  bool light = !setting(kLightVariable).empty();
  RecordFile file{setting(kFolderVariable), light};
  CallRecorder calls{file, light, setting(kCallersVariable)};
  std::once_flag first_context;
  std::mutex flush_mutex;
  sem_t finish_requested{};
  std::atomic<bool> finished = false;
};

// Never destroyed, since CUDA is called during exit. Null in a forked child, which shares the
// parent's mapped file.
std::atomic<Recorder*> active = nullptr;

void dispatch(Recorder& recorder, CUpti_CallbackDomain domain, CUpti_CallbackId id,
              const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    recorder.calls.on_call(domain, id, *static_cast<const CUpti_CallbackData*>(data));
  } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    CallRecorder::on_context_created();
    std::call_once(recorder.first_context, [&] { enable_managed_counters(recorder.file); });
  } else if (domain == CUPTI_CB_DOMAIN_STATE) {
    recorder.file.report_problem("recording stopped early: CUPTI met a fatal error");
  }
}

void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  Recorder* recorder = active.load(std::memory_order_acquire);
  if (recorder == nullptr) return;
  const int program_errno = errno;
  try {
    dispatch(*recorder, domain, id, data);
  } catch (const std::exception&) {
    recorder->file.count_dropped(1);
  }
  errno = program_errno;
}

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

void finish() {
  Recorder* recorder = active;
  if (recorder == nullptr) return;
  const BlockedSignals blocked;  // a handler that waits for this flush must not interrupt it
  const std::scoped_lock lock(recorder->flush_mutex);
  cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  recorder->file.mark_alive();
  recorder->file.mark_finished();
  recorder->finished = true;
}

/// Safe in a signal handler, since the flushing thread does the work.
void request_finish() {
  Recorder* recorder = active;
  if (recorder == nullptr) return;
  sem_post(&recorder->finish_requested);
  for (const Nanoseconds start = now(); !recorder->finished && now() - start < kLongestLastFlush;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void flush_periodically(Recorder& recorder) {
  const unsigned period = recorder.light ? kBeatsPerLightFlush : kBeatsPerFlush;
  for (unsigned beat = 1;; ++beat) {
    const Nanoseconds next = now() + kHeartbeat;
    const timespec until{next / 1'000'000'000, next % 1'000'000'000};
    if (sem_clockwait(&recorder.finish_requested, CLOCK_MONOTONIC, &until) == 0) return finish();
    const std::scoped_lock lock(recorder.flush_mutex);
    if (recorder.finished) return;
    recorder.file.mark_alive();
    if (beat % period == 0) cupti.flush(0);
  }
}

void start_flushing(Recorder& recorder) {
  // The new thread inherits the mask, so it never takes a signal meant for the program.
  const BlockedSignals blocked;
  pthread_t thread{};
  const auto body = [](void* argument) -> void* {
    flush_periodically(*static_cast<Recorder*>(argument));
    return nullptr;
  };
  if (pthread_create(&thread, nullptr, body, &recorder) == 0) pthread_detach(thread);
}

void attach(Recorder& recorder) {
  CUpti_SubscriberHandle subscriber = subscribe_to_cupti(on_callback);
  enable_activities(recorder.file, recorder.light);
  recorder.calls.enable(subscriber);
  cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                        CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
  sem_init(&recorder.finish_requested, 0, 0);
  active = &recorder;
  pthread_atfork(nullptr, nullptr, [] { active = nullptr; });
  std::atexit(finish);
  start_flushing(recorder);
  call_before_sudden_exit(request_finish);
}

void start() {
  if (setting(kFolderVariable).empty()) return;
  // Static, so that a leak checker in the program does not blame one that failed to attach.
  static Recorder* recorder = nullptr;
  try {
    recorder = new Recorder;
    attach(*recorder);
  } catch (const std::exception& error) {
    if (recorder != nullptr) {
      recorder->file.report_problem(std::string("not traced: ") + error.what());
    } else {
      std::fprintf(stderr, "stallmap: this process is not traced: %s\n", error.what());
    }
  }
}

}  // namespace

/// For a process that reads its own records.
extern "C" void stallmap_flush_records() {
  if (Recorder* recorder = active) {
    const std::scoped_lock lock(recorder->flush_mutex);
    cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }
}

/// Reports success whatever happens, so that the program carries on.
extern "C" int InitializeInjection() {
  static std::once_flag once;
  std::call_once(once, start);
  return 1;
}

}  // namespace stallmap::trace
