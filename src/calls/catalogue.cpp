#include "calls/catalogue.hpp"

#include <array>
#include <stdexcept>

namespace stallmap {

Grid call_grid(const std::string& name, const std::vector<StreamKind>& streams,
               const std::string& detail) {
  const Grid grid = Grid{}.only(axis::call, {name}).only(axis::stream, streams);
  return detail.empty() ? grid : grid.only(axis::detail, {detail});
}

Grid sized(const Grid& grid) {
  return grid.over(axis::bytes, {KiB, 256 * KiB, 16 * MiB}).where([](const Case& point) {
    return point.find(axis::bytes) != 0;
  });
}

const Calls& catalogue() {
  static const Calls calls = [] {
    Calls all;
    for (const auto& group : {copy_calls(), work_calls(), allocation_calls(), control_calls()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return calls;
}

const Call& find_call(const std::string& name, const std::string& detail) {
  for (const auto& call : catalogue()) {
    if (call.name() != name) continue;
    const bool detailed = call.grid.has(axis::detail);
    if (detail == (detailed ? call.grid.dimensions.at("detail").values.front() : "")) return call;
  }
  throw std::logic_error("the catalogue has no " + name + " " + detail);
}

const Call& call_of(const Case& point) {
  return find_call(point[axis::call], point.find(axis::detail).value_or(""));
}

Operation make_operation(Rig& rig, const Case& point, std::size_t lane) {
  return call_of(point).make({rig, rig.stream(point[axis::stream], lane), lane}, point);
}

Footprint copy_footprint(const Case& point, std::size_t bytes, std::size_t lanes) {
  Footprint footprint;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    for (const auto* side : {&axis::src, &axis::dst}) {
      if (!point.has(*side)) continue;
      const std::string& kind = point.values.at(side->name);
      footprint[{kind, 2 * lane + footprint.count({kind, 2 * lane})}] = bytes;
    }
  }
  return footprint;
}

Footprint call_footprint(const Case& point, std::size_t lanes) {
  if (!point.has(axis::bytes)) return {};
  return copy_footprint(point, point[axis::bytes] * call_of(point).spread, lanes);
}

std::vector<Grid> to_and_from_device(const Grid& grid, const std::vector<Memory>& memory) {
  return {grid.over(axis::src, memory).over(axis::dst, {Memory::device}),
          grid.over(axis::src, {Memory::device}).over(axis::dst, memory)};
}

Grid usual_calls() {
  return Grid{}
      .only(axis::stream, {StreamKind::legacy, StreamKind::nonblocking})
      .where([](const Case& point) {
        const std::array usual = {Memory::pageable, Memory::pinned, Memory::device};
        return !point.has(axis::src) ||
               (contains(usual, point[axis::src]) && contains(usual, point[axis::dst]));
      });
}

}  // namespace stallmap
