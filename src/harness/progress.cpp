#include "harness/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace stallmap {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (on_terminal_) std::cerr << kEraseLine;
}

void Progress::turn_to(std::string activity) {
  activity_ = std::move(activity);
  draw();
}

void Progress::add_row() {
  ++done_;
  draw();
}

void Progress::draw() {
  if (since_drawn_.elapsed() < std::chrono::milliseconds(on_terminal_ ? 100 : 10'000)) return;
  since_drawn_ = {};
  const std::string line = fmt::format("{:4.0f} s {:>6} of {} rows, now {}",
                                       since_start_.us() / 1e6, done_, total_, activity_);
  std::cerr << (on_terminal_ ? kEraseLine + line : line + "\n");
}

}  // namespace stallmap
