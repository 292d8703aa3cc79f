#pragma once

#include <optional>
#include <string>

#include "results/row.hpp"
#include "support/clock.hpp"

namespace stallmap {

/// One family's line on standard error: redrawn on a terminal, written once at its end elsewhere.
class Progress {
 public:
  Progress(std::string family, std::size_t total_rows);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Other families measure between `pause` and `resume`, and that time is not this one's.
  void resume();
  void pause();
  [[nodiscard]] Micros spent() const;

  void add(Status status);
  void expect_more(std::size_t rows) { total_ += rows; }

 private:
  void draw(const char* ending) const;

  std::string family_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::map<Status, std::size_t> troubles_;
  Micros before_resume_{};
  std::optional<Stopwatch> since_resume_;
  Stopwatch since_drawn_;
  bool on_terminal_;
};

}  // namespace stallmap
