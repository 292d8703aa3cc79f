#pragma once

#include <string>
#include <vector>

namespace stallmap::trace {

/// A place in Python code. It can be named only while the calling thread is running that code.
struct PythonFrame {
  const void* code;
  int instruction;
};

/// The calling thread's Python frames, innermost first. Empty unless it runs CPython 3.10 to 3.14.
std::vector<PythonFrame> python_frames();

/// The interpreter's state for the calling thread; null if it has none that can be read.
const void* python_thread();

inline constexpr const char* kOwnMemory = "/proc/self/mem";

/// The frames of another thread. They are garbage if it ran meanwhile, but reading cannot fault.
std::vector<PythonFrame> python_frames_of(const void* thread);

/// A sentence for the findings if this process runs a Python whose frames cannot be read.
std::string unreadable_python();

std::string python_file(const PythonFrame& frame);
std::string python_function(const PythonFrame& frame);
int python_line(const PythonFrame& frame);

}  // namespace stallmap::trace
