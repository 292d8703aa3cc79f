#include "trace/format/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace stallmap::trace {

std::string_view public_name(std::string_view callback_name) {
  if (callback_name.starts_with("__")) callback_name.remove_prefix(2);
  return callback_name.substr(0, callback_name.find('_'));
}

std::string demangle_trusted(const std::string& symbol) {
  // Without this, a C function named `f` would be read as the type float.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : symbol;
}

bool kernel_matches(std::string_view symbol, std::string_view name, std::string_view wanted) {
  return symbol == wanted || name.find(wanted) != std::string::npos;
}

}  // namespace stallmap::trace
