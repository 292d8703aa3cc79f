#pragma once

#include <functional>
#include <string>

#include "calls/axes.hpp"
#include "gate/operation.hpp"
#include "host/footprint.hpp"
#include "schema/grid.hpp"

namespace stallmap {

/// Where an operation runs. Operations in different lanes share no buffer.
struct Site {
  Rig& rig;
  cudaStream_t stream;
  std::size_t lane;
};

/// What NVIDIA's documentation says of the host waiting for earlier work.
enum class Documented { async, waits, may_wait, unstated };
inline const Strings kDocumentedNames = {"async", "waits", "may-wait", "unstated"};

/// A catalogue entry: everything that a family needs to ask about a CUDA call.
struct Call {
  /// Has `call`, `stream`, and whichever of `detail`, `src`, `dst` and `bytes` apply.
  Grid grid;
  std::function<Operation(const Site&, const Case&)> make;
  std::function<Documented(const Case&)> documented;
  bool queues_work = false;
  /// Buffer bytes for each byte of `bytes`.
  std::size_t spread = 1;

  [[nodiscard]] const std::string& name() const {
    return grid.dimensions.at("call").values.front();
  }
};

using Calls = std::vector<Call>;

/// The stem of a call's grid. `streams` is kDefaultStreams for a call that takes none.
Grid call_grid(const std::string& name, const std::vector<StreamKind>& streams,
               const std::string& detail = "");

/// Adds the sizes at which every call with a buffer is asked about.
Grid sized(const Grid& grid);

inline auto always(Documented documented) {
  return [=](const Case&) { return documented; };
}

Calls copy_calls();
Calls work_calls();
Calls allocation_calls();
Calls control_calls();

}  // namespace stallmap
