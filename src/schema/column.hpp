#pragma once

#include <map>
#include <string>

#include "support/text.hpp"

namespace stallmap {

enum class ColumnKind { verdict, count, timing, note };
enum class Better { lower, higher, neither };

/// A result column, as the manifest describes it: see docs/result-format.md.
struct Column {
  ColumnKind kind;
  std::string name;
  std::string description;
  std::string unit;
  Better better = Better::neither;
  bool judged = false;
  std::string bounded_by;
  std::string max_column;
};

struct Verdict : Column {
  Verdict(const char* name, const char* description, Better better = Better::lower)
      : Column{ColumnKind::verdict, name, description, "", better, true} {}
};

struct Count : Column {
  Count(const char* name, const char* description, const char* unit, Better better)
      : Column{ColumnKind::count, name, description, unit, better, better != Better::neither} {}

  /// Where `found` is false, the count is only as far as the search went.
  [[nodiscard]] Count up_to(const Verdict& found) const {
    Count changed = *this;
    changed.bounded_by = found.name;
    return changed;
  }

  /// For a count that differs by chance between runs.
  [[nodiscard]] Count unjudged() const {
    Count changed = *this;
    changed.judged = false;
    return changed;
  }

  [[nodiscard]] Count ranging_to(const Count& highest) const {
    Count changed = *this;
    changed.max_column = highest.name;
    return changed;
  }
};

struct Timing : Column {
  Timing(const char* name, const char* description, const char* unit = "us",
         Better better = Better::lower)
      : Column{ColumnKind::timing, name, description, unit, better, true} {}

  /// For tails, lone samples and derived figures, which a comparison shows but does not judge.
  /// Every median is judged.
  [[nodiscard]] Timing unjudged() const {
    Timing changed = *this;
    changed.judged = false;
    return changed;
  }
};

struct Note : Column {
  Note(const char* name, const char* description) : Column{ColumnKind::note, name, description} {}
};

/// A figure for the report to draw: see docs/result-format.md.
struct Plot {
  std::string name;
  std::string title;
  std::string x;
  Strings y;
  std::string panel;
  std::map<std::string, Strings> where;
  bool log_y = false;
};

}  // namespace stallmap
