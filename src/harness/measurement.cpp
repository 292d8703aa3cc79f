#include "harness/measurement.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "support/stage.hpp"

namespace stallmap {
namespace {

// A shared core changes its speed within milliseconds, so the shorter a turn, the more cancels.
constexpr Budget kTurn{.time = Micros(120), .fewest = 1};
constexpr Budget kWarmUpOfATurn{.time = Micros(60), .fewest = 1};
constexpr double kLongSampleUs = 1000;

template <class Take>
void spend(const Budget& budget, const Take& take, bool keep) {
  const Stopwatch spent;
  for (std::size_t taken = 0; budget.wants_more(taken, spent.elapsed()); ++taken) take(keep);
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

void Measurement::set(const Timing& column, const Series& samples,
                      const std::function<double(double)>& convert) {
  set(column, convert(samples.median()));
  for (const double turn : samples.turns) turn_values_[column.name].push_back(convert(turn));
}

void Measurement::sample_in_turns(const Turns& turns, const TakeOne& take,
                                  std::span<Series> series) {
  for (std::size_t turn = 0; turn < turns.count; ++turn) {
    const auto earlier = std::ssize(series.front().values);
    turn_taking_->await_turn();
    if (turns.warm_up) spend(kWarmUpOfATurn, take, false);
    spend(kTurn, take, true);
    for (Series& one : series) {
      one.turns.push_back(Series{{one.values.begin() + earlier, one.values.end()}}.median());
    }
  }
  turn_taking_->await_others();
}

void Measurement::drive(const Budget& budget, const std::function<void()>& after_warm_up,
                        const TakeOne& take, std::span<Series> series) {
  const Stage stage("samples");
  if (budget.warm_up) {
    spend({.time = budget.time / 5, .fewest = 1, .most = budget.most / 5}, take, false);
  }
  after_warm_up();
  const Series& times = series.front();
  const auto take_alone = [&](bool keep) {
    if (!times.values.empty() && times.values.back() > kLongSampleUs) after_long_sample_();
    take(keep);
  };
  const auto spend_budget = [&] {
    turn_taking_ != nullptr ? sample_in_turns(budget.turns, take, series)
                            : spend(budget, take_alone, true);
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
