// Python's frame API needs the interpreter lock. Frameworks release that lock around CUDA calls,
// and taking it back here could deadlock. A thread's own frames cannot change while it is in the
// call, so they are read directly, and only functions that merely read are called.

#include "trace/recorder/python_frames.hpp"

#include <dlfcn.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include "trace/recorder/utf8.hpp"

namespace stallmap::trace {
namespace {

constexpr std::size_t kMostFrames = 24;

/// Byte offsets in CPython's structures, which are fixed within a minor version.
struct Layout {
  unsigned long version;
  std::size_t thread_frame;
  std::optional<std::size_t> c_frame_frame;  // before 3.13 the thread points to a C frame first
  std::size_t frame_code;
  std::size_t frame_previous;
  std::size_t frame_owner;
  std::size_t code_instructions;
};
constexpr std::array kLayouts{Layout{0x030B, 56, 8, 32, 48, 69, 184},
                              Layout{0x030C, 56, 0, 0, 8, 70, 192},
                              Layout{0x030D, 72, std::nullopt, 0, 8, 70, 200}};
constexpr std::size_t kFrameInstruction = 56;
constexpr std::size_t kCodeFile = 112;
constexpr std::size_t kCodeQualifiedName = 128;
constexpr char kOwnedByC = 3;

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

const Layout* find_layout() {
  const auto* version = find<const unsigned long>("Py_Version");
  // Free-threaded and debug builds, which export these, lay objects out differently.
  if (version == nullptr || find<void>("_Py_DecRefShared") != nullptr ||
      find<void>("_Py_NegativeRefcount") != nullptr) {
    return nullptr;
  }
  const auto* layout = std::ranges::find(kLayouts, *version >> 16U, &Layout::version);
  return layout == kLayouts.end() ? nullptr : layout;
}

struct Interpreter {
  const Layout* layout = find_layout();
  int (*is_running)() = find<int()>("Py_IsInitialized");
  const char* (*this_thread)() = find<const char*()>("PyGILState_GetThisThreadState");
  int (*line_at)(const void*, int) = find<int(const void*, int)>("PyCode_Addr2Line");
  ssize_t (*length)(const void*) = find<ssize_t(const void*)>("PyUnicode_GetLength");
  char32_t (*character)(const void*,
                        ssize_t) = find<char32_t(const void*, ssize_t)>("PyUnicode_ReadChar");
};

const Interpreter& interpreter() {
  static const Interpreter found;
  return found;
}

const char* pointer_at(const void* object, std::size_t offset) {
  const char* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), static_cast<const char*>(object) + offset,
              sizeof pointer);
  return pointer;
}

std::string text_at(const void* code, std::size_t offset) {
  const char* object = pointer_at(code, offset);
  const Interpreter& python = interpreter();
  std::string text;
  for (ssize_t index = 0, length = python.length(object); index < length; ++index) {
    append_utf8(text, python.character(object, index));
  }
  return text;
}

}  // namespace

std::vector<PythonFrame> python_frames() {
  const Interpreter& python = interpreter();
  if (python.layout == nullptr || python.is_running() == 0) return {};
  const Layout& layout = *python.layout;
  const char* thread = python.this_thread();
  if (thread == nullptr) return {};
  const char* frame = pointer_at(thread, layout.thread_frame);
  if (frame != nullptr && layout.c_frame_frame) frame = pointer_at(frame, *layout.c_frame_frame);

  std::vector<PythonFrame> frames;
  for (; frame != nullptr && frames.size() < kMostFrames;
       frame = pointer_at(frame, layout.frame_previous)) {
    if (frame[layout.frame_owner] == kOwnedByC) continue;
    const char* code = pointer_at(frame, layout.frame_code);
    const auto offset = pointer_at(frame, kFrameInstruction) - (code + layout.code_instructions);
    frames.push_back({code, std::max(0, python.line_at(code, static_cast<int>(offset)))});
  }
  return frames;
}

std::string python_file(const PythonFrame& frame) { return text_at(frame.code, kCodeFile); }

std::string python_function(const PythonFrame& frame) {
  return text_at(frame.code, kCodeQualifiedName);
}

}  // namespace stallmap::trace
