#pragma once

#include <map>
#include <optional>

#include "harness/messages.hpp"

namespace stallmap {

/// Makes one answer of a worker's several visits to a case. A busy host only ever adds time, and
/// does so in spells, so each timing is that of its best visit.
class Visits {
 public:
  /// `cases` names each case once for each visit.
  Visits(const Schema& schema, const Strings& cases);

  /// The case's whole answer, after its last visit or one that was not `ok`; otherwise nothing.
  std::optional<Answer> add(const Answer& visit);

 private:
  void merge(Answer& whole, const Answer& visit) const;

  const Schema& schema_;
  std::map<std::string, int> left_;
  std::map<std::string, Answer> so_far_;
};

}  // namespace stallmap
