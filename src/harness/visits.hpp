#pragma once

#include <map>
#include <vector>

#include "harness/messages.hpp"

namespace stallmap {

/// Gathers a worker's several visits to each case, and says which cases need another.
class Visits {
 public:
  /// No case gets further visits beyond this many.
  static constexpr std::size_t kMost = 5;

  /// `cases` names each case once for each planned visit. Only `open_ended` cases get further ones.
  Visits(const Schema& schema, const Strings& cases, bool open_ended);

  /// All of a case's visits after its last, or the one that was not `ok`; otherwise none.
  std::vector<Answer> add(const Answer& visit);
  /// In place of `add`, for a visit that proves nothing and must be made again.
  void repeat(const std::string& name) { further_.push_back(name); }
  /// The visits that have become necessary since the last call.
  Strings take_further();

 private:
  struct OfCase {
    std::size_t planned = 0;
    std::vector<Answer> made;
    bool over = false;
  };

  [[nodiscard]] bool wants_another(const OfCase& visits) const;

  const Schema& schema_;
  bool open_ended_;
  std::map<std::string, OfCase> cases_;
  Strings further_;
};

/// The visit that becomes the row. A busy host only ever adds time, and does so in spells, so it is
/// the one whose judged timings are best together. It is marked if any visit was disturbed.
Answer best_visit(const Schema& schema, const std::vector<Answer>& visits);

/// The turns of all the visits, in order. A visit that was not divided is one turn.
TurnValues turns_of(const Schema& schema, const std::vector<Answer>& visits);

}  // namespace stallmap
