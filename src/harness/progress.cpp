#include "harness/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace stallmap {

Progress::Progress(std::string family, std::size_t total_rows)
    : family_(std::move(family)), total_(total_rows), on_terminal_(isatty(STDERR_FILENO) != 0) {
  if (on_terminal_) draw("");
}

Progress::~Progress() { draw("\n"); }

void Progress::add(Status status) {
  ++done_;
  if (status != Status::ok) ++troubles_[status];
  if (!on_terminal_ || since_drawn_.elapsed() < std::chrono::milliseconds(200)) return;
  since_drawn_ = {};
  draw("");
}

void Progress::draw(const char* ending) const {
  std::string line = fmt::format("{}{:<11} {:>5} of {:>5} rows {:6.1f} s", on_terminal_ ? "\r" : "",
                                 family_, done_, total_, since_start_.us() / 1e6);
  for (const auto& [status, count] : troubles_) {
    line += fmt::format(", {} {}", count, to_string(status));
  }
  std::cerr << line << ending;
}

}  // namespace stallmap
