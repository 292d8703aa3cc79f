#pragma once

#include <string>

#include "support/clock.hpp"

namespace stallmap {

/// A run's one line on standard error. A terminal has it redrawn and then erased, and a log gets it
/// every ten seconds.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void expect(std::size_t rows) { total_ += rows; }
  void turn_to(std::string activity);
  void add_row();

 private:
  void draw();

  std::string activity_;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  Stopwatch since_start_;
  Stopwatch since_drawn_;
  bool on_terminal_;
};

}  // namespace stallmap
