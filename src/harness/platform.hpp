#pragma once

#include <functional>
#include <optional>
#include <string>

#include "host/activity.hpp"
#include "support/json.hpp"

namespace stallmap {

/// How the harness learns about a GPU without itself depending on CUDA.
struct Platform {
  /// Runs in a process with the workers' environment. Gives the manifest's `gpu`, `driver` and
  /// `runtime`, less what the driver's file tells, plus `devices` (how many) and `library` (the
  /// loaded driver's path). Throws UsageError if there is no such GPU.
  std::function<Json(int device)> probe;

  /// Runs in the parent, which never loads the CUDA driver. Gives more of `gpu` and `driver`,
  /// `pcie`, `state`, and `free_bytes` or null.
  std::function<Json(const GpuAddress&)> monitor;

  /// Runs in the parent too, many times a second.
  std::function<Activity(const GpuAddress&)> read_activity;

  /// Runs in the parent, only while a stranger is on the GPU. Nothing if it cannot be told.
  std::function<std::optional<Usage>(const GpuAddress&)> read_usage;
  /// Runs in a worker that takes turns, before each: has the GPU switch to that worker's context.
  std::function<void()> warm_up;
  /// Runs in a worker between two families: releases the first one's streams and memory.
  std::function<void()> clear_worker;
  /// Runs in a worker while another process is using the GPU, which makes verdicts need more proof.
  std::function<void()> expect_crowding;
  std::string sysfs = "/sys";
  std::string proc = "/proc";
  std::string loadavg = "/proc/loadavg";
};

}  // namespace stallmap
