#pragma once

#include <map>
#include <string>

namespace stallmap {

/// Seconds, by the name of the stage that took them.
using StageSeconds = std::map<std::string, double>;

/// Charges this thread's time to `name` while it lives, apart from the time in stages within it.
class Stage {
 public:
  explicit Stage(const char* name);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

 private:
  const char* outer_;
};

/// What this thread's stages have been charged since the last call.
StageSeconds take_stage_seconds();

}  // namespace stallmap
