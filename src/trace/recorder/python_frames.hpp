#pragma once

#include <string>
#include <vector>

namespace stallmap::trace {

/// A place in running Python code. Valid while the thread that it came from stays in this call.
struct PythonFrame {
  const void* code;
  int line;
};

/// The calling thread's innermost Python frames. Empty unless it runs CPython 3.10 to 3.14.
std::vector<PythonFrame> python_frames(std::size_t most);

/// A sentence for the findings if this process runs a Python whose frames cannot be read.
std::string unreadable_python();

std::string python_file(const PythonFrame& frame);
std::string python_function(const PythonFrame& frame);

}  // namespace stallmap::trace
