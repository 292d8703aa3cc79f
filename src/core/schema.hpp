#pragma once

#include <string>
#include <vector>

#include "core/column.hpp"
#include "core/grid.hpp"

namespace stallmap {

/// What a family asks and records. Names, `--set`, `list`, the CSV and the manifest derive from it.
struct Schema {
  std::string name;
  std::string question;
  std::vector<const AxisInfo*> axes;
  std::vector<const Column*> results;
  std::vector<Grid> grids;
  std::vector<Plot> plots;

  [[nodiscard]] const AxisInfo* find_axis(const std::string& axis_name) const {
    for (const auto* axis : axes) {
      if (axis->name == axis_name) return axis;
    }
    return nullptr;
  }
};

}  // namespace stallmap
