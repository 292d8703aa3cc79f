#include "trace/launch/self_trace.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdlib>

#include "trace/launch/injection.hpp"
#include "trace/model/clocks.hpp"

namespace stallmap::trace {

SelfTrace::SelfTrace(bool light)
    : file_(memfd_create("stallmap-records", MFD_CLOEXEC)),
      path_("/proc/self/fd/" + std::to_string(file_.get())) {
  if (!file_.valid()) throw_errno("create a file in memory");
  try {
    const Variables variables = recording_variables(path_, light, "");
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    void* recorder = dlopen(variables.at(kCudaInjection).c_str(), RTLD_NOW | RTLD_NOLOAD);
    flush_ = reinterpret_cast<void (*)()>(dlsym(recorder, "stallmap_flush_records"));
  } catch (const UsageError& error) {
    throw Unsupported(error.what());
  }
}

Process SelfTrace::read() const {
  flush_();
  Process process = read_process(std::filesystem::path(path_));
  if (process.pid == 0) throw Unsupported("the driver did not start the recorder");
  if (!process.problem.empty()) throw Unsupported(process.problem);
  if (process.dropped > 0 || process.damaged) throw std::runtime_error("records were lost");
  align_clocks(process);
  return process;
}

}  // namespace stallmap::trace
