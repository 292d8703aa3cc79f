#pragma once

#include "trace/model/stream_order.hpp"

namespace stallmap::trace {

/// Gives each piece of GPU work the edges that say why it did not start sooner. The edge that came
/// last keeps its recorded delay, and the others get the usual one.
class WorkStarts {
 public:
  WorkStarts(WaitGraph& graph, StreamOrder& streams) : graph_(graph), streams_(streams) {}

  /// Give it the work in the order of its calls. `call` is null if it has no record.
  void connect(const WorkRecord& work, const CallRecord* call);

 private:
  [[nodiscard]] Edge launch_of(const WorkRecord& work, const CallRecord* call) const;
  [[nodiscard]] Nanoseconds due(const Edge& edge) const;
  [[nodiscard]] Edge rival_of(const WorkRecord& work, Nanoseconds ready) const;
  Edge explain_delay(const WorkRecord& work, const CallRecord* call, Nanoseconds ready);

  WaitGraph& graph_;
  StreamOrder& streams_;
  Edges edges_;
  std::map<std::pair<std::uint32_t, std::uint16_t>, const WorkRecord*> last_in_hardware_queue_;
};

/// The share of its GPU's places for blocks that a kernel takes, up to 1; 0 if that is not known.
double share_of_gpu(const Process& process, const WorkRecord& kernel);

}  // namespace stallmap::trace
