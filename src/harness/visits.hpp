#pragma once

#include <map>
#include <vector>

#include "harness/messages.hpp"

namespace stallmap {

/// Gathers a worker's several visits to each case.
class Visits {
 public:
  /// `cases` names each case once for each visit.
  explicit Visits(const Strings& cases);

  /// All of a case's visits after its last, or the one that was not `ok`; otherwise none.
  std::vector<Answer> add(const Answer& visit);

 private:
  std::map<std::string, int> left_;
  std::map<std::string, std::vector<Answer>> so_far_;
};

/// The visit that becomes the row. A busy host only ever adds time, and does so in spells, so it is
/// the one whose judged timings are best together. It is marked if any visit was disturbed.
Answer best_visit(const Schema& schema, const std::vector<Answer>& visits);

/// The turns of all the visits, in order. A visit that was not divided is one turn.
TurnValues turns_of(const Schema& schema, const std::vector<Answer>& visits);

}  // namespace stallmap
