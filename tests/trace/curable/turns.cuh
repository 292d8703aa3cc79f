#pragma once

// The C++ side of the protocol that benchmark_gains.py describes.

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "examples/example.cuh"

/// Cures joined by `+`, or `base`.
struct Variant {
  std::string name;

  [[nodiscard]] bool has(const std::string& cure) const {
    return ("+" + name + "+").find("+" + cure + "+") != std::string::npos;
  }
};

/// Runs so many steps with the variant's cures.
using Steps = std::function<void(const Variant&, int)>;

/// Unlike a sleep, it takes just the time that it is given.
inline void compute(int milliseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
}

inline void take_turns(const std::vector<std::string>& variants, int steps, const Steps& run) {
  const char* rounds = std::getenv("ROUNDS");
  for (const std::string& variant : variants) run({variant}, 1);
  check(cudaDeviceSynchronize());
  std::map<std::string, std::vector<double>> times;
  for (int round = 0; round < (rounds == nullptr ? 1 : std::atoi(rounds)); ++round) {
    for (const std::string& variant : variants) {
      const auto start = std::chrono::steady_clock::now();
      run({variant}, steps);
      check(cudaDeviceSynchronize());
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      times[variant].push_back(time.count() / steps);
    }
  }
  for (auto& [variant, some] : times) {
    std::sort(some.begin(), some.end());
    std::printf("RESULT program %s median %.4f ms/step\n", variant.c_str(), some[some.size() / 2]);
  }
}
