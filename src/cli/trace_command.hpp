#pragma once

#include <optional>
#include <string>

#include "support/text.hpp"

namespace CLI {
class App;
}

namespace stallmap {

struct TraceOptions {
  Strings command;
  Strings after_dashes;
  std::optional<std::string> out;
  std::optional<std::string> replay;
  std::string callers;
  bool light = false;
  std::size_t top = 10;
};

CLI::App* add_trace_command(CLI::App& app, TraceOptions& options);

/// Takes what follows `trace ... --` untouched, since a parser would rewrite some arguments.
/// Returns how many arguments are left to parse.
int take_traced_program(int argc, char** argv, TraceOptions& options);

/// `stallmap trace`. Returns the program's exit status, or ends by the signal that ended it.
int trace_command(const TraceOptions& options);

}  // namespace stallmap
