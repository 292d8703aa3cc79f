#pragma once

#include <map>
#include <string>
#include <vector>

#include "schema/column.hpp"
#include "schema/grid.hpp"

namespace stallmap {

/// Every family has this axis and this column. The harness adds them and fills them in.
inline const auto kNuma = choice_axis(
    "numa", "The worker's CPUs and memory: near the GPU (if empty), far, any, or a node's number");
inline const Note kDisturbed{
    "disturbed", "Throttling, or a busy other-process, seen meanwhile: the timings are not judged"};

/// Timings that cannot be made to repeat. They are reported, and no comparison gates on them.
struct Descriptive {
  Grid cases;
  const Column* column;
  std::string reason;
};

/// What a family asks and records. Names, `--set`, `list`, the CSV and the manifest derive from it.
struct Schema {
  std::string name;
  std::string question;
  std::vector<const AxisInfo*> axes;
  std::vector<const Column*> results;
  std::vector<Grid> grids;
  std::vector<Plot> plots;
  /// `--quick` measures the default cases that this admits.
  Grid quick;
  /// The columns whose method has changed, and is no longer revision 1. Raise a column's when a
  /// change of stallmap's would move its values, or a comparison will blame the driver.
  std::map<const Column*, int> revisions;
  std::vector<Descriptive> descriptive;

  [[nodiscard]] int revision(const Column& column) const {
    return revisions.contains(&column) ? revisions.at(&column) : 1;
  }

  [[nodiscard]] bool is_descriptive(const Case& point, const Column& column) const {
    return std::ranges::any_of(descriptive, [&](const Descriptive& some) {
      return some.column == &column && some.cases.admits(point);
    });
  }

  [[nodiscard]] const AxisInfo* find_axis(const std::string& axis_name) const {
    for (const auto* axis : axes) {
      if (axis->name == axis_name) return axis;
    }
    return nullptr;
  }

  [[nodiscard]] std::vector<const Column*> judged_timings() const {
    auto timings = results;
    std::erase_if(timings, [](const Column* column) {
      return column->kind != ColumnKind::timing || !column->judged;
    });
    return timings;
  }
};

}  // namespace stallmap
