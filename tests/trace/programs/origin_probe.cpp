// Lets a Python test record origins as the recorder does, with no CUDA call to trigger it.
#include "trace/recorder/origin.hpp"

extern "C" void record_call(const char* folder) {
  using namespace stallmap::trace;
  static RecordFile file(folder, false);
  static std::uint32_t calls = 0;
  file.append(FunctionRecord{{}, 1, file.define_text("cuCtxSynchronize")});
  const Nanoseconds start = now();
  file.append(CallRecord{{}, 1, start, start + 5'000'000, capture_origin(file), ++calls, 1});
  file.mark_finished();
}
