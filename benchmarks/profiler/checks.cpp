#include "benchmarks/profiler/checks.hpp"

#include <thread>

#include "benchmarks/blocking/blocking.hpp"
#include "benchmarks/managed/managed.hpp"
#include "cuda/check.hpp"
#include "gate/trial.hpp"
#include "gate/verdict.hpp"
#include "trace/readers/process.hpp"

namespace stallmap::checks {
namespace {

using trace::Interval;
using trace::WorkKind;

/// The gate stays shut this long after a call that returned, far longer than CUPTI's clocks differ.
constexpr std::chrono::nanoseconds kMargin = std::chrono::milliseconds(1);
constexpr int kLaunches = 100;

Interval span_of(const std::function<void()>& action) {
  const trace::Nanoseconds start = trace::now();
  action();
  return {start, trace::now()};
}

bool inside(const Interval& span, trace::Nanoseconds time) {
  return span.start <= time && time <= span.end;
}

bool outlasted_gate(const trace::Process& records, const Interval& span) {
  const auto call = std::ranges::find_if(records.calls.rbegin(), records.calls.rend(),
                                         [&](const auto& one) { return inside(span, one.start); });
  if (call == records.calls.rend()) throw std::runtime_error("CUPTI did not report the call");
  // Nothing else was both queued before the call and running so long after it began.
  const auto gate = std::ranges::find_if(records.work, [&](const auto& work) {
    return work.kind == WorkKind::kKernel && work.correlation < call->correlation &&
           work.end > span.start + kMargin.count() / 2;
  });
  if (gate == records.work.end()) throw std::runtime_error("CUPTI did not report the gate");
  return call->end > gate->end - kMargin.count() / 2;
}

std::size_t count_queued(const trace::Process& records, const Interval& span, bool kernels) {
  return static_cast<std::size_t>(std::ranges::count_if(records.work, [&](const auto& work) {
    const trace::CallRecord* call = records.call(work.correlation);
    return (work.kind == WorkKind::kKernel) == kernels &&
           inside(span, call != nullptr ? call->start : work.start);
  }));
}

}  // namespace

void check_verdicts(const trace::SelfTrace& tracer, const Case& point, Measurement& results) {
  Rig& rig = process_rig();
  const Operation operation = make_operation(rig, point);
  const Micros patience = 5 * first_patience(warm_up(operation));
  std::map<std::string, Interval> spans;
  for (const auto& [column, held] : held_streams(rig, rig.stream(point[axis::stream]))) {
    Interval& span = spans[column->name];
    while_held(process_gate(), operation, held, [&](const Hold& hold) {
      if (!hold.blocks(patience, [&] { span = span_of(operation.issue); })) {
        std::this_thread::sleep_for(kMargin);
      }
    });
  }
  const trace::Process records = tracer.read();
  results.set(timestamps_agree, std::ranges::all_of(spans, [&](const auto& trial) {
                return outlasted_gate(records, trial.second) ==
                       (results.cells().at(trial.first) == "true");
              }));
}

void count_launch_records(const trace::SelfTrace& tracer, const Case& point, Measurement& results) {
  Rig& rig = process_rig();
  const Operation launch = make_operation(rig, point);
  warm_up(launch);
  const Interval launches = span_of([&] {
    for (int count = 0; count < kLaunches; ++count) launch.issue();
    drain();
  });
  // Finding no copy means something only if a real one, however small, is found.
  const View word = rig.buffer(Memory::device, 0, sizeof kLaunches);
  const Interval control = span_of([&] {
    check(cudaMemcpy(word.data, &kLaunches, sizeof kLaunches, cudaMemcpyHostToDevice));
    drain();
  });
  const trace::Process records = tracer.read();
  if (count_queued(records, control, false) != 1) {
    throw std::runtime_error("CUPTI did not report a real copy");
  }
  results.set(kernel_records, count_queued(records, launches, true));
  results.set(copy_records, count_queued(records, launches, false));
}

void count_migrations(const trace::SelfTrace& tracer, const Case& point, Measurement& results) {
  // Pauses keep the events of one touch apart from what comes before and after it.
  const auto pause = [] { std::this_thread::sleep_for(kMargin / 4); };
  std::vector<Interval> touches;
  touch_twice(process_rig(), point, [&](const Touch& touch) {
    pause();
    touches.push_back(span_of([&] {
      pause();
      touch();
      pause();
    }));
    pause();
    return 0.0;
  });
  using enum trace::ManagedKind;
  std::map<trace::ManagedKind, std::size_t> amounts;
  for (const trace::ManagedRecord& record : tracer.read().managed) {
    if (record.kind == kNotCounted) throw Unsupported("CUPTI cannot count managed memory here");
    if (inside(touches.front(), record.start)) amounts[record.kind] += record.amount;
  }
  results.set(gpu_faults, amounts[kGpuFault]);
  results.set(cpu_faults, amounts[kCpuFault]);
  results.set(to_device, amounts[kToDevice]);
  results.set(to_host, amounts[kToHost]);
}

}  // namespace stallmap::checks
