#include "trace/analysis/host_threads.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "trace/analysis/thresholds.hpp"

namespace stallmap::trace {
namespace {

/// Bounds the estimate of a stack's cost where the program never makes two calls back to back.
constexpr double kMostPerFrame = 300;
/// Assumed for the record of a launch or copy, most of which CUPTI makes outside the timed call.
constexpr float kMostPerQueuedWork = 4'000;
/// Where calls follow each other closely it is cheaper, since all stays in the caches.
constexpr float kLargestTracingShare = 1.0F / 3;
/// A thread that was silent for less was not put to sleep.
constexpr Nanoseconds kShortestSleep = 100'000;

/// A thread's first call after another thread was active.
struct Resumption {
  std::uint32_t step;
  std::uint32_t own_last;  // kNone for a thread's first call
  std::uint32_t other;     // the other thread's step
  bool is_prompt;
};

class HostThreads {
 public:
  HostThreads(const Process& process, const Period& period, Schedule& schedule)
      : process_(process), period_(period), schedule_(schedule), steps_(schedule.steps) {}

  void add() {
    follow_threads();
    tie_threads();
    tie_helpers();
    remove_unwinding();
    remove_recording();
  }

 private:
  [[nodiscard]] Nanoseconds start(std::uint32_t step) const { return process_.calls[step].start; }
  [[nodiscard]] Nanoseconds end(std::uint32_t step) const {
    return process_.end_of(process_.calls[step]);
  }

  void follow_threads() {
    std::unordered_map<std::uint32_t, std::uint32_t> numbers;
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      Step& step = steps_[index];
      const auto [number, is_new] =
          numbers.try_emplace(process_.calls[index].thread, last_steps_.size());
      step.thread = number->second;
      if (is_new) {
        last_steps_.push_back(kNone);
        schedule_.threads.push_back({static_cast<double>(start(index) - period_.start)});
      }
      const std::uint32_t own_last = std::exchange(last_steps_[step.thread], index);
      if (!is_new) step.gap = static_cast<float>(start(index) - end(own_last));
      if (index == 0) continue;
      schedule_.threads[step.thread].drives_gpu |= step.tasks_end > steps_[index - 1].tasks_end;
      const Nanoseconds delay = start(index) - end(index - 1);
      if (is_new) {
        resumptions_.push_back({index, kNone, index - 1, delay >= 0});
      } else if (own_last != index - 1 && step.gap >= kShortestSleep) {
        const bool is_prompt = delay >= 0 && 4 * static_cast<double>(delay) <= step.gap;
        resumptions_.push_back({index, own_last, index - 1, is_prompt});
      }
    }
    if (!steps_.empty()) schedule_.threads.front().drives_gpu |= steps_.front().tasks_end > 0;
  }

  /// Locks and queues have no records. A thread that nearly always resumes soon after a certain
  /// other thread's call is taken to have waited for it, as is a new thread.
  void tie_threads() {
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> scores;
    const auto score = [&](const Resumption& resumption) -> std::int64_t& {
      return scores[{steps_[resumption.step].thread, steps_[resumption.other].thread}];
    };
    for (const Resumption& resumption : resumptions_) {
      if (resumption.own_last != kNone && start(resumption.step) >= period_.start) {
        score(resumption) += resumption.is_prompt ? 1 : -3;
      }
    }
    std::ranges::sort(last_steps_);
    auto finished = last_steps_.begin();
    for (const Resumption& resumption : resumptions_) {
      const auto [index, own_last, other, is_prompt] = resumption;
      if (!is_prompt || (own_last != kNone && score(resumption) <= 0)) continue;
      Step& step = steps_[index];
      step.is_handed_over = true;
      schedule_.hand_overs.push_back({index, other});
      Nanoseconds latest = end(other);
      if (own_last == kNone) {
        schedule_.threads[step.thread].start =
            static_cast<double>(process_.started - period_.start);
      } else {
        latest = std::max(latest, end(own_last));
        // It also joins the threads that ended meanwhile.
        for (; finished != last_steps_.end() && *finished < other; ++finished) {
          if (*finished < own_last || end(*finished) > start(index)) continue;
          schedule_.hand_overs.push_back({index, *finished});
          latest = std::max(latest, end(*finished));
        }
      }
      step.gap = static_cast<float>(start(index) - latest);
    }
  }

  /// A thread that sleeps for the GPU outside CUDA leaves its calls to a library's helpers, as in
  /// JAX. A helper that resumes after such a thread has moved on was asked by it.
  void tie_helpers() {
    if (process_.sleeps_among_calls == 0) return;
    std::vector<bool> asks(schedule_.threads.size());
    std::vector<bool> runs_python(schedule_.threads.size());
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      const CallRecord& call = process_.calls[index];
      const auto& frames = process_.origin(call.origin).frames;
      if (process_.function(call).kind == CallKind::kSleepForGpu) asks[steps_[index].thread] = true;
      if (!frames.empty() && frames.back().python_function != 0) {
        runs_python[steps_[index].thread] = true;
      }
    }
    std::vector<HandOver> requests;
    std::vector<std::uint32_t> own_lasts(schedule_.threads.size(), kNone);
    std::uint32_t asker = kNone;
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      Step& step = steps_[index];
      const std::uint32_t own_last = std::exchange(own_lasts[step.thread], index);
      if (asks[step.thread]) asker = index;
      if (runs_python[step.thread] || asker == kNone || own_last == kNone ||
          start(index) - end(own_last) < kShortestSleep || end(asker) <= end(own_last)) {
        continue;
      }
      // What it does during the sleep, such as fetching the result, goes with the sleep's end.
      step.is_handed_over = step.is_on_request = true;
      step.gap = static_cast<float>(start(index) - end(asker));
      requests.push_back({index, asker});
    }
    auto& hand_overs = schedule_.hand_overs;
    std::erase_if(hand_overs, [&](const HandOver& one) { return steps_[one.step].is_on_request; });
    hand_overs.insert(hand_overs.end(), requests.begin(), requests.end());
    std::ranges::stable_sort(hand_overs, {}, &HandOver::step);
  }

  void remove_recording() {
    for (std::uint32_t index = 1; index < steps_.size(); ++index) {
      Step& step = steps_[index];
      if (step.tasks_end == steps_[index - 1].tasks_end || start(index) < period_.start) continue;
      step.gap -= std::clamp(kLargestTracingShare * step.gap, 0.0F, kMostPerQueuedWork);
    }
  }

  /// The recorder takes a stack before each copy, memset, release and synchronization, and after
  /// some other calls. The shortest gaps before the former hold little else, and so measure it.
  void remove_unwinding() {
    std::vector<std::uint16_t> frames(steps_.size());
    std::vector<bool> on_entry(steps_.size());
    std::vector<float> per_frame;
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      const CallRecord& call = process_.calls[index];
      if (call.origin == 0 || call.start < period_.start) continue;
      // Python's frames cost next to nothing beside the native ones, which come first.
      const auto& stack = process_.origin(call.origin).frames;
      const auto is_native = [](const RawFrame& frame) { return frame.python_function == 0; };
      frames[index] = static_cast<std::uint16_t>(std::ranges::partition_point(stack, is_native) -
                                                 stack.begin());
      on_entry[index] = always_has_stack(process_.function(call).kind);
      if (on_entry[index] && frames[index] > 0 && steps_[index].gap >= 0)
        per_frame.push_back(steps_[index].gap / static_cast<float>(frames[index]));
    }
    if (per_frame.empty()) return;
    const auto low = per_frame.begin() + std::ssize(per_frame) / 20;
    std::ranges::nth_element(per_frame, low);
    const float cost = std::clamp<float>(*low, 0, kMostPerFrame);

    std::vector<int> owed(schedule_.threads.size());
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      Step& step = steps_[index];
      const int before = owed[step.thread] + (on_entry[index] ? frames[index] : 0);
      step.gap -= std::min(static_cast<float>(before) * cost, std::max(0.0F, step.gap));
      owed[step.thread] = on_entry[index] ? 0 : frames[index];
    }
  }

  const Process& process_;
  const Period& period_;
  Schedule& schedule_;
  std::vector<Step>& steps_;
  std::vector<std::uint32_t> last_steps_;  // of each thread
  std::vector<Resumption> resumptions_;
};

}  // namespace

void add_host_threads(const Process& process, const Period& period, Schedule& schedule) {
  HostThreads(process, period, schedule).add();
}

}  // namespace stallmap::trace
