#pragma once

#include <functional>
#include <vector>

#include "calls/call.hpp"
#include "harness/process.hpp"

namespace stallmap {

/// The worker of most entries beyond the core.
constexpr const char* kCommonWorker = "common";

const Calls& catalogue();

/// The stem of the cases that a family has for an entry, unless `--set call` asks for more.
Grid default_grid(const Call& call);
inline Grid verdict_grid(const Call& call) { return default_grid(call).untimed(); }

/// Whether programs call the function only while they set up or shut down.
bool is_set_up(std::string_view function);

/// One case of a call's grid by default: that in which it is least likely to wait.
Grid plainest(const Grid& grid);

/// For `Family::environment`: keeps the entries that ask for it in workers of their own.
Environment call_worker(const Case& point);

bool is_core(const Case& point);

const Call& find_call(const std::string& name, const std::string& detail = "");
const Call& call_of(const Case& point);

/// The case's call, on the `lane`th stream of the case's kind.
Operation make_operation(Rig& rig, const Case& point, std::size_t lane = 0);

/// What that allocates in `lanes` lanes.
Footprint call_footprint(const Case& point, std::size_t lanes = 1);

/// The rig's buffers of `bytes` for the case's `src` and `dst`, in `lanes` lanes.
Footprint copy_footprint(const Case& point, std::size_t bytes, std::size_t lanes = 1);

/// `grid` as two grids: from each of `memory` to the device, and back.
std::vector<Grid> to_and_from_device(const Grid& grid, const std::vector<Memory>& memory);

/// For `--quick`: the legacy and a non-blocking stream; copies among pageable, pinned and device.
Grid usual_calls();

inline void append(std::vector<Grid>& grids, const std::vector<Grid>& more) {
  grids.insert(grids.end(), more.begin(), more.end());
}

}  // namespace stallmap
