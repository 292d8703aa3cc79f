// Lets a Python test record as the recorder does, with no CUDA call to trigger it.
#include "trace/recorder/origin.hpp"
#include "trace/recorder/sudden_exit.hpp"

namespace {

using namespace stallmap::trace;

RecordFile& file() {
  static auto* const records = new RecordFile(setting(kFolderVariable), false);
  return *records;
}

}  // namespace

/// Records a stall of 5 ms at the caller's line.
extern "C" void record_call() {
  static std::uint32_t calls = 0;
  file().append(FunctionRecord{{}, 1, file().define_text("cuCtxSynchronize")});
  const Nanoseconds start = now();
  file().append(CallRecord{{}, 1, start, start + 5'000'000, capture_origin(file()), ++calls, 1});
}

extern "C" void finish() { file().mark_finished(); }

extern "C" void finish_at_sudden_exit() { call_before_sudden_exit(finish); }

/// Records a wait of 5 ms for a kernel of this name, `after` nanoseconds from now.
extern "C" void record_wait_for(const char* kernel, Nanoseconds after) {
  static std::uint32_t calls = 1'000'000;
  file().append(FunctionRecord{{}, 1, file().define_text("cuCtxSynchronize")});
  const Nanoseconds start = now() + after;
  file().append(WorkRecord{{}, ++calls, start, start + 4'999'000, file().define_text(kernel)});
  file().append(CallRecord{{}, 1, start, start + 5'000'000, 0, ++calls, 1});
}
