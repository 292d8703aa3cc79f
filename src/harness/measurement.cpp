#include "harness/measurement.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace stallmap {
namespace {

void warm_up(const Budget& budget, const std::function<double(bool)>& take) {
  const Budget brief{.time = budget.time / 5, .fewest = 1, .most = budget.most / 5};
  const Stopwatch spent;
  for (std::size_t taken = 0; brief.wants_more(taken, spent.elapsed()); ++taken) take(false);
}

}  // namespace

void Measurement::set(const Verdict& column, bool value) {
  cells_[column.name] = value ? "true" : "false";
}

void Measurement::set(const Count& column, std::size_t value) {
  cells_[column.name] = std::to_string(value);
}

void Measurement::set(const Timing& column, double value) {
  if (!std::isfinite(value)) throw std::runtime_error(column.name + " is not a number");
  cells_[column.name] = format_number(value);
}

void Measurement::set(const Note& column, const std::string& value) { cells_[column.name] = value; }

void Measurement::drive(const Budget& budget, const std::function<void()>& after_warm_up,
                        const std::function<double(bool)>& take) {
  if (budget.warm_up) warm_up(budget, take);
  after_warm_up();
  Series times;
  const auto spend_budget = [&] {
    for (const Stopwatch spent; budget.wants_more(times.values.size(), spent.elapsed());) {
      times.add(take(true));
    }
  };
  if (std::exchange(sampled_, true)) return spend_budget();
  // Google Benchmark's own stopping rule counts reported time, which for a 2 us call means half a
  // million rounds. So each case is registered for one iteration, and that spends the budget.
  for ([[maybe_unused]] auto iteration : state_) {
    spend_budget();
    // Its reports divide by the samples, and so show the median, as the CSV does.
    state_.SetIterationTime(times.median() * static_cast<double>(times.values.size()) / 1e6);
  }
  state_.counters[kSamplesCounter] = static_cast<double>(times.values.size());
}

}  // namespace stallmap
