// Python's frame API needs the interpreter lock. Frameworks release that lock around CUDA calls,
// and taking it back here could deadlock. A thread's own frames cannot change while it is in the
// call, so they are read directly, and only functions that merely read are called.

#include "trace/recorder/python_frames.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/types.h>
#include <unistd.h>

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
/// Where code that holds its own instructions has their number.
constexpr std::size_t kObjectSize = 16;
/// Four times what Python allows by default, and well within what one record holds.
constexpr std::size_t kDeepestPython = 4096;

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

/// `read` copies bytes from an address.
template <class Read>
std::vector<PythonFrame> walk(const void* thread, Read read) {
  if (thread == nullptr) return {};
  const Layout& layout = *interpreter().layout;
  const auto field = [&]<class Value>(const void* object, std::size_t offset, Value value) {
    read(static_cast<const char*>(object) + offset, static_cast<void*>(&value), sizeof value);
    return value;
  };
  constexpr const char* kNull = nullptr;
  const char* frame = field(thread, layout.thread_frame, kNull);
  if (frame != nullptr && layout.c_frame_frame) frame = field(frame, *layout.c_frame_frame, kNull);

  std::vector<PythonFrame> frames;
  for (std::size_t depth = 0; frame != nullptr && depth < kDeepestPython;
       ++depth, frame = field(frame, layout.frame_previous, kNull)) {
    if (layout.frame_owner && field(frame, *layout.frame_owner, char{}) >= kOwnedByC) continue;
    const char* code = field(frame, layout.frame_code, kNull);
    if (code == nullptr) break;
    code -= reinterpret_cast<std::uintptr_t>(code) & kReferenceFlags;
    const auto bytes =
        layout.code_instructions
            ? field(frame, layout.frame_instruction, kNull) - (code + *layout.code_instructions)
            : std::ptrdiff_t{field(frame, layout.frame_instruction, 0)} * kInstructionBytes;
    frames.push_back({code, static_cast<int>(bytes)});
  }
  return frames;
}

}  // namespace

std::string unreadable_python() {
  const Interpreter& python = interpreter();
  if (python.version.empty() || python.layout != nullptr) return "";
  return "Python lines are missing: this Python is " + python.version +
         ", and stallmap reads the standard builds of CPython 3.10 to 3.14.";
}

const void* python_thread() {
  const Interpreter& python = interpreter();
  return python.layout == nullptr || python.is_running() == 0 ? nullptr : python.this_thread();
}

std::vector<PythonFrame> python_frames() {
  return walk(python_thread(),
              [](const char* from, void* to, std::size_t size) { std::memcpy(to, from, size); });
}

std::vector<PythonFrame> python_frames_of(const void* thread) {
  const int memory = open(kOwnMemory, O_RDONLY | O_CLOEXEC);
  if (memory < 0) return {};
  bool is_whole = true;
  auto frames = walk(thread, [&](const char* from, void* to, std::size_t size) {
    is_whole &= pread(memory, to, size, reinterpret_cast<off_t>(from)) > 0;
  });
  close(memory);
  if (!is_whole) frames.clear();
  return frames;
}

int python_line(const PythonFrame& frame) {
  // A remembered frame may be that of longer code which had this address. While a debugger follows
  // lines, Python does not check the instruction.
  if (interpreter().layout->code_instructions) {
    ssize_t count = 0;
    std::memcpy(&count, static_cast<const char*>(frame.code) + kObjectSize, sizeof count);
    if (frame.instruction / kInstructionBytes >= count) return 0;
  }
  return std::max(0, interpreter().line_at(frame.code, frame.instruction));
}

std::string python_file(const PythonFrame& frame) {
  return text_at(frame.code, interpreter().layout->code_file);
}

std::string python_function(const PythonFrame& frame) {
  return text_at(frame.code, interpreter().layout->code_name);
}

}  // namespace stallmap::trace
