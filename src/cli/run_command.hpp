#pragma once

#include <optional>
#include <string>

#include "harness/platform.hpp"
#include "harness/request.hpp"

namespace stallmap {

struct RunOptions {
  Request request;
  bool quick = false;
  std::string device;
  std::string out = "results";
  std::string resume;
  Strings variants;
  double timeout_seconds = 60;
  std::optional<double> settle_seconds;
  bool plan_only = false;
  bool list_only = false;
  std::string json_path;
};

/// `stallmap run`. Returns 1 if a case failed; throws if the job cannot be done.
int run_command(const RunOptions& options, const Families& families, const Platform& platform);

}  // namespace stallmap
