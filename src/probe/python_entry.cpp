// Python callables are called from here and not through a ctypes callback, which prints and drops
// a KeyboardInterrupt that arrives as it starts. Only Python's stable ABI is used, so one library
// serves every version.

#include <dlfcn.h>

#include <optional>
#include <stallmap/probe.hpp>

#include "probe/signal_filter.hpp"

namespace stallmap::probe_abi {
namespace {

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// The probe's own waits are made without the interpreter lock, which a host function may need.
class Interpreter {
 public:
  Interpreter() = default;
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter() { lock_(thread_); }

  /// False if it raised. The exception stays set, and ctypes raises it when the probe returns.
  bool call(void* callable) {
    lock_(thread_);
    void* result = call_(callable);
    release_(result);
    thread_ = unlock_();
    return result != nullptr;
  }

 private:
  void* (*unlock_)() = find<void*()>("PyEval_SaveThread");
  void (*lock_)(void*) = find<void(void*)>("PyEval_RestoreThread");
  void* (*call_)(void*) = find<void*(void*)>("PyObject_CallNoArgs");
  void (*release_)(void*) = find<void(void*)>("Py_DecRef");
  void* thread_ = unlock_();
};

struct PythonSteps {
  void* prepare;
  void* call;
  Interpreter python;
};

template <void* PythonSteps::* Step>
bool take_python(void* data) {
  auto& steps = *static_cast<PythonSteps*>(data);
  return steps.python.call(steps.*Step);
}

}  // namespace

/// Called with the interpreter lock, and with faulthandler registered for the signal unless it is
/// 0.
extern "C" void stallmap_probe_python(void* prepare, void* call, CUstream_st* stream,
                                      bool first_use, int signal_when_held, Answer* answer) {
  // Frames are half made at moments while the interpreter itself runs, and faulthandler can crash
  // or loop for ever on them. They are whole when it has called out.
  std::optional<probing::SignalFilter> outside_the_interpreter;
  if (signal_when_held != 0) {
    outside_the_interpreter.emplace(signal_when_held, find<void>("PyEval_SaveThread"));
  }
  PythonSteps steps{prepare, call, {}};
  const Request request{take_python<&PythonSteps::prepare>,
                        take_python<&PythonSteps::call>,
                        &steps,
                        stream,
                        first_use,
                        signal_when_held};
  stallmap_probe(&request, answer);
}

}  // namespace stallmap::probe_abi
