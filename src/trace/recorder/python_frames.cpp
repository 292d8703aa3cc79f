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

/// Byte offsets in CPython's structures, which are fixed within a minor version.
struct Layout {
  std::string_view version;
  std::size_t thread_frame;
  std::optional<std::size_t> c_frame_frame;  // in 3.11 and 3.12 the thread points to a C frame
  std::size_t frame_code;
  std::size_t frame_previous;
  std::size_t frame_instruction;
  std::optional<std::size_t> frame_owner;
  std::optional<std::size_t> code_instructions;  // without it, a frame counts instructions
  std::size_t code_file;
  std::size_t code_name;
};
constexpr std::array kLayouts{Layout{"3.10.", 24, {}, 32, 24, 96, {}, {}, 104, 112},
                              Layout{"3.11.", 56, 8, 32, 48, 56, 69, 184, 112, 128},
                              Layout{"3.12.", 56, 0, 0, 8, 56, 70, 192, 112, 128},
                              Layout{"3.13.", 72, {}, 0, 8, 56, 70, 200, 112, 128},
                              Layout{"3.14.", 72, {}, 0, 8, 56, 74, 208, 112, 128}};
/// From this owner on, a frame is the interpreter's own and has no code.
constexpr char kOwnedByC = 3;
/// 3.14 keeps flags in the low bits of a frame's reference to its code.
constexpr std::uintptr_t kReferenceFlags = 3;
constexpr int kInstructionBytes = 2;

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// As in `3.12.1`; empty if there is no Python here. Builds that lay objects out differently get a
/// word in front.
std::string find_version() {
  if (find<void>("PyPy_GetVersion") != nullptr) return "from PyPy";
  auto* const describe = find<const char*()>("Py_GetVersion");
  if (describe == nullptr) return "";
  const std::string_view text = describe();
  const std::string version(text.substr(0, text.find(' ')));
  if (find<void>("_Py_DecRefShared") != nullptr) return "free-threaded " + version;
  return find<void>("_Py_NegativeRefcount") != nullptr ? "debug " + version : version;
}

const Layout* find_layout(std::string_view version) {
  const auto* layout = std::ranges::find_if(
      kLayouts, [&](const Layout& known) { return version.starts_with(known.version); });
  return layout == kLayouts.end() ? nullptr : layout;
}

struct Interpreter {
  std::string version = find_version();
  const Layout* layout = find_layout(version);
  int (*is_running)() = find<int()>("Py_IsInitialized");
  const char* (*this_thread)() = find<const char*()>("PyGILState_GetThisThreadState");
  int (*line_at)(const void*, int) = find<int(const void*, int)>("PyCode_Addr2Line");
  ssize_t (*length)(const void*) = find<ssize_t(const void*)>("PyUnicode_GetLength");
  char32_t (*character)(const void*,
                        ssize_t) = find<char32_t(const void*, ssize_t)>("PyUnicode_ReadChar");
};

const Interpreter& interpreter() {
  // Never destroyed: CUDA is called during exit.
  static const auto* const found = new Interpreter;
  return *found;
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

/// The offset in bytes of the instruction that `frame` is running.
int instruction_of(const Layout& layout, const char* frame, const char* code) {
  if (layout.code_instructions) {
    return static_cast<int>(pointer_at(frame, layout.frame_instruction) -
                            (code + *layout.code_instructions));
  }
  int index = 0;
  std::memcpy(&index, frame + layout.frame_instruction, sizeof index);
  return index * kInstructionBytes;
}

}  // namespace

std::string unreadable_python() {
  const Interpreter& python = interpreter();
  if (python.version.empty() || python.layout != nullptr) return "";
  return "Python lines are missing: this Python is " + python.version +
         ", and stallmap reads the standard builds of CPython 3.10 to 3.14.";
}

std::vector<PythonFrame> python_frames(std::size_t most) {
  const Interpreter& python = interpreter();
  if (python.layout == nullptr || python.is_running() == 0) return {};
  const Layout& layout = *python.layout;
  const char* thread = python.this_thread();
  if (thread == nullptr) return {};
  const char* frame = pointer_at(thread, layout.thread_frame);
  if (frame != nullptr && layout.c_frame_frame) frame = pointer_at(frame, *layout.c_frame_frame);

  std::vector<PythonFrame> frames;
  for (; frame != nullptr && frames.size() < most;
       frame = pointer_at(frame, layout.frame_previous)) {
    if (layout.frame_owner && frame[*layout.frame_owner] >= kOwnedByC) continue;
    const char* code = pointer_at(frame, layout.frame_code);
    code -= reinterpret_cast<std::uintptr_t>(code) & kReferenceFlags;
    frames.push_back(
        {code, std::max(0, python.line_at(code, instruction_of(layout, frame, code)))});
  }
  return frames;
}

std::string python_file(const PythonFrame& frame) {
  return text_at(frame.code, interpreter().layout->code_file);
}

std::string python_function(const PythonFrame& frame) {
  return text_at(frame.code, interpreter().layout->code_name);
}

}  // namespace stallmap::trace
