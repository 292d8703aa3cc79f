#pragma once

#include <random>
#include <vector>

#include "harness/request.hpp"

namespace stallmap {

/// How often a worker visits a timed case, at the least, by whether its family finds it cheap.
struct VisitCounts {
  std::size_t cheap = 2;
  std::size_t costly = 1;
};

/// The cases that one worker process measures, in order, and once for each visit.
struct Batch {
  int process;
  bool timed;
  Environment environment;
  std::string numa;
  Strings cases;

  [[nodiscard]] Environment environment_on(const Target& target) const {
    Environment both = environment;
    both.insert(target.environment.begin(), target.environment.end());
    return both;
  }
};

/// Workers for every row of `plan` that `done` lacks. Timed cases never share one with untimed
/// cases, which would give their first process a history that the others do not have.
std::vector<Batch> schedule(const FamilyPlan& plan, const std::vector<Row>& done,
                            std::mt19937& random, VisitCounts visit_counts = {});

/// Workers for one more process of each case of `plan`, under the number `process`.
std::vector<Batch> schedule_process(const FamilyPlan& plan, int process, std::mt19937& random,
                                    VisitCounts visit_counts);

std::size_t count_rows(const std::vector<Batch>& batches);

}  // namespace stallmap
