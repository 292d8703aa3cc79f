#include "harness/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace stallmap {
namespace {

constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

Progress::Progress(std::string family, std::size_t total_rows)
    : family_(std::move(family)), total_(total_rows), on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { draw("\n"); }

void Progress::resume() {
  since_resume_.emplace();
  if (on_terminal_) draw("");
}

void Progress::pause() {
  before_resume_ = spent();
  since_resume_.reset();
}

Micros Progress::spent() const {
  return before_resume_ + (since_resume_ ? since_resume_->elapsed() : Micros{});
}

void Progress::add(Status status) {
  ++done_;
  if (status != Status::ok) ++troubles_[status];
  if (!on_terminal_ || since_drawn_.elapsed() < std::chrono::milliseconds(200)) return;
  since_drawn_ = {};
  draw("");
}

void Progress::draw(const char* ending) const {
  std::string line =
      fmt::format("{}{:<11} {:>5} of {:>5} rows {:6.1f} s", on_terminal_ ? kEraseLine : "", family_,
                  done_, total_, spent().count() / 1e6);
  for (const auto& [status, count] : troubles_) {
    line += fmt::format(", {} {}", count, to_string(status));
  }
  std::cerr << line << ending;
}

}  // namespace stallmap
