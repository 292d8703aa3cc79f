#include "trace/model/host_threads.hpp"

#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace stallmap::trace {
namespace {

/// A thread that was silent for less was not put to sleep.
constexpr Nanoseconds kShortestSleep = 100'000;

/// Locks and queues have no records. A thread that nearly always resumes soon after a certain other
/// thread's call is taken to have waited for it, as is a new thread.
class HostThreads {
 public:
  HostThreads(WaitGraph& graph, std::span<const CallRecord> calls)
      : graph_(graph), process_(graph.process), calls_(calls) {
    for (const CallRecord& call : calls) {
      ThreadTurns& thread = threads_[call.thread];
      if (resumes(call, thread.last) && thread.last != nullptr &&
          call.start >= graph.period.start) {
        promptness_[{call.thread, (&call - 1)->thread}] += is_prompt(call, thread.last) ? 1 : -3;
      }
      thread.last = &call;
      thread.drives_gpu = thread.drives_gpu || !graph.work.queued_by(call).empty();
      if (process_.sleeps_among_calls == 0) continue;
      const auto& frames = process_.origin(call.origin).frames;
      thread.asks_helpers |= process_.kind(call) == CallKind::kSleepForGpu;
      thread.runs_python |= !frames.empty() && frames.back().python_function != 0;
    }
    for (auto& [id, thread] : threads_) {
      if (thread.drives_gpu) graph.last_calls.push_back(graph.node_of(*thread.last));
      final_calls_.insert(std::exchange(thread.last, nullptr));
    }
  }

  void connect() {
    const CallRecord* asker = nullptr;
    for (const CallRecord& call : calls_) {
      ThreadTurns& thread = threads_[call.thread];
      const CallRecord* own_last = std::exchange(thread.last, &call);
      if (thread.asks_helpers) asker = &call;
      edges_.clear();
      // A thread that sleeps for the GPU outside CUDA leaves its calls to a library's helpers, as
      // in JAX. A helper that resumes after such a thread has moved on was asked by it.
      if (!thread.runs_python && asker != nullptr && asker != &call && own_last != nullptr &&
          call.start - end(own_last) >= kShortestSleep && end(asker) > end(own_last)) {
        follow(asker, Reason::kHandOver);
      } else {
        add_turn(call, own_last);
      }
      Nanoseconds ready = edges_.empty() ? call.start : 0;
      for (const Edge& edge : edges_) ready = std::max(ready, graph_.end(edge.from));
      if (edges_.empty()) {
        edges_ = {{WaitGraph::kOrigin, Reason::kProgramOrder,
                   static_cast<float>(call.start - graph_.period.start)}};
      }
      graph_.connect(graph_.host_code_before(call), call.start - ready, edges_);
    }
  }

 private:
  struct ThreadTurns {
    const CallRecord* last = nullptr;
    bool drives_gpu = false;
    bool asks_helpers = false;
    bool runs_python = false;
  };

  [[nodiscard]] Nanoseconds end(const CallRecord* call) const { return process_.end_of(*call); }

  /// Whether it is its thread's first call since another thread was active for a while.
  [[nodiscard]] bool resumes(const CallRecord& call, const CallRecord* own_last) const {
    if (own_last == nullptr) return &call != calls_.data();
    return own_last != &call - 1 && call.start - end(own_last) >= kShortestSleep;
  }

  [[nodiscard]] bool is_prompt(const CallRecord& call, const CallRecord* own_last) const {
    const Nanoseconds delay = call.start - end(&call - 1);
    return delay >= 0 && (own_last == nullptr || 4 * delay <= call.start - end(own_last));
  }

  void follow(const CallRecord* call, Reason reason) {
    edges_.push_back({graph_.node_of(*call), reason});
  }

  void add_turn(const CallRecord& call, const CallRecord* own_last) {
    if (own_last != nullptr) follow(own_last, Reason::kProgramOrder);
    if (!resumes(call, own_last) || !is_prompt(call, own_last)) return;
    const CallRecord* other = &call - 1;
    if (own_last != nullptr && promptness_[{call.thread, other->thread}] <= 0) return;
    follow(other, Reason::kHandOver);
    // It also joins the threads that ended meanwhile.
    while (own_last != nullptr && !final_calls_.empty() && *final_calls_.begin() < other) {
      const CallRecord* last = final_calls_.extract(final_calls_.begin()).value();
      if (last > own_last && end(last) <= call.start) follow(last, Reason::kHandOver);
    }
  }

  WaitGraph& graph_;
  const Process& process_;
  std::span<const CallRecord> calls_;
  std::unordered_map<std::uint32_t, ThreadTurns> threads_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> promptness_;  // after another
  std::set<const CallRecord*> final_calls_;
  std::vector<Edge> edges_;
};

}  // namespace

void connect_host_threads(WaitGraph& graph, std::span<const CallRecord> calls) {
  HostThreads(graph, calls).connect();
}

}  // namespace stallmap::trace
