#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>

#include "support/json.hpp"
#include "trace/launch/injection.hpp"

namespace stallmap::trace {

inline std::string content_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

/// Runs commands as a user does, in an empty folder, with the built `stallmap` on the path.
class Shell : public testing::Test {
 protected:
  struct Run {
    int status;  // minus the signal, if one ended it
    std::string out;
    std::string err;
  };

  Run run(const std::string& script) {
    const std::string line = "cd " + shell_word(folder.path().string()) +
                             " && PATH=" + shell_word(BUILD_FOLDER "/bin") +
                             ":$PATH && exec >.out 2>.err && " + script;
    const int status = std::system(line.c_str());
    return {WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status),
            content_of(folder.path() / ".out"), content_of(folder.path() / ".err")};
  }

  /// Python must load a sanitizer's runtime before any library that was built with it.
  static std::string python() {
    const std::string preload = SANITIZER_RUNTIME;
    if (preload.empty()) return "python3";
    return "env LSAN_OPTIONS=detect_leaks=0 LD_PRELOAD=" + shell_word(preload) + " python3";
  }

  static std::filesystem::path recording(const std::string& name) {
    return std::filesystem::path(RECORDINGS_FOLDER) / name;
  }

  TemporaryFolder folder;
};

}  // namespace stallmap::trace
