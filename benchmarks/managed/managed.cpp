#include "benchmarks/managed/managed.hpp"

#include "benchmarks/shared/columns.hpp"
#include "benchmarks/shared/worker_rig.hpp"
#include "calls/catalogue.hpp"
#include "cuda/check.hpp"
#include "cuda/checked_copy.hpp"

namespace stallmap {
namespace {

const auto toucher =
    choice_axis("toucher", "Who touches every word; turns is the device, then the host",
                {"device", "host", "turns"});
const auto pages =
    choice_axis("pages", "Where the pages are before", {"untouched", "host", "device"});
const auto access_kind = choice_axis("access", "What a touch does", {"write", "read"});
const auto method =
    choice_axis("method", "Demand faults alone, a prefetch before each touch, or advice",
                {"fault", "prefetch", "read-mostly", "preferred-location", "accessed-by"});

const Timing first_us{"first_us_p50", "Median time of the first touch, with its prefetch"};
const Timing second_us{"second_us_p50", "Median time of the second touch"};

void apply_advice(const View& view, const Case& point) {
  if (point[method] == "read-mostly") advise(view, cudaMemAdviseSetReadMostly, Side::device);
  if (point[method] == "preferred-location") {
    advise(view, cudaMemAdviseSetPreferredLocation,
           point[toucher] == "host" ? Side::host : Side::device);
  }
  if (point[method] == "accessed-by") {
    advise(view, cudaMemAdviseSetPreferredLocation, Side::host);
    advise(view, cudaMemAdviseSetAccessedBy, Side::device);
  }
}

}  // namespace

// A fresh allocation each time, because the driver remembers which pages have gone back and forth.
std::array<double, 2> touch_twice(Rig& rig, const Case& point, const TouchTimer& time_touch) {
  const Buffer buffer(Memory::managed, point[axis::bytes]);
  const View& view = buffer.view();
  const Region whole{view.size};
  Pattern pattern = rig.fresh_pattern();
  if (point[pages] != "untouched") {
    const Side owner = point[pages] == "host" ? Side::host : Side::device;
    prefetch(view, owner, cudaStreamLegacy);
    drain();
    fill(view, pattern, owner);
  }
  apply_advice(view, point);

  const bool prefetches = point[method] == "prefetch";
  const bool reads = point[access_kind] == "read";
  const std::vector sides = point[toucher] == "turns"
                                ? std::vector{Side::device, Side::host}
                                : std::vector{point[toucher] == "host" ? Side::host : Side::device};
  const auto touch = [&] {
    for (const Side side : sides) {
      if (prefetches) prefetch(view, side, cudaStreamLegacy);
      if (prefetches && side == Side::host) drain();
      if (!reads) pattern = rig.fresh_pattern();
      reads ? expect(rig, view, pattern, whole, side) : fill(view, pattern, side);
    }
  };
  const std::array took = {time_touch(touch), time_touch(touch)};
  expect(rig, view, pattern, whole, sides.back());
  return took;
}

namespace {

void measure(Rig& rig, const Case& point, Measurement& results) {
  // Every sample has a fresh allocation, so a small one warms up all that there is to warm.
  touch_twice(rig, point.with(axis::bytes, std::min(point[axis::bytes], 256 * KiB)));
  const auto [first, second] = results.sample({.time = Micros(1500), .fewest = 1, .warm_up = false},
                                              [&] { return touch_twice(rig, point); });
  results.set(first_us, first.median());
  results.set(second_us, second.median());
  results.set(column::bandwidth,
              gbps(point[axis::bytes] * (point[toucher] == "turns" ? 2 : 1), first.median()));
}

std::vector<Grid> grids() {
  const Grid stem = Grid{}.over(axis::bytes, {256 * KiB, 8 * MiB}).where([](const Case& point) {
    const bool whole_words =
        point[axis::bytes] > 0 && point[axis::bytes] % sizeof(std::uint64_t) == 0;
    return whole_words && (point[access_kind] == "write" || point[pages] != "untouched");
  });
  const Grid writes = stem.over(access_kind, {"write"})
                          .over(method, {"fault", "prefetch", "preferred-location", "accessed-by"});
  const Grid reads = stem.over(access_kind, {"read"}).over(method, {"fault", "read-mostly"});
  std::vector grids = {writes.over(toucher, {"device", "host"})
                           .over(pages, {"untouched"})
                           .over(method, {"fault", "prefetch"})};
  for (const Grid& grid : {writes, reads}) {
    grids.push_back(grid.over(toucher, {"device", "turns"}).over(pages, {"host"}));
    grids.push_back(grid.over(toucher, {"host"}).over(pages, {"device"}));
  }
  return grids;
}

Grid quick() { return Grid{}.only(axis::bytes, {8 * MiB}); }

}  // namespace

Family managed_family() {
  const auto touches = [](const char* name, const char* title, const char* kind) {
    return Plot{
        name,      title,
        "method",  {"first_us_p50", "second_us_p50"},
        "toucher", {{"bytes", {"8388608"}}, {"pages", {"host", "device"}}, {"access", {kind}}},
        true};
  };
  return {
      .schema = {.name = "managed",
                 .question = "What do managed memory's faults cost, against prefetch and advice?",
                 .axes = {&toucher, &pages, &access_kind, &method, &axis::bytes},
                 .results = {&first_us, &second_us, &column::bandwidth},
                 .grids = grids(),
                 .plots = {touches("write", "Writing 8 MiB that the other side has", "write"),
                           touches("read", "Reading 8 MiB that the other side has", "read"),
                           {"untouched",
                            "Writing pages that nobody has touched",
                            "toucher",
                            {"first_us_p50"},
                            "bytes",
                            {{"pages", {"untouched"}}}}},
                 .quick = quick()},
      .measure = with_rig(measure),
      .footprint =
          [](const Case& point) { return Footprint{{{"managed", 0}, point[axis::bytes]}}; },
      .revisited = [](const Case& point) { return point[axis::bytes] <= 8 * MiB; },
      .shares_workers = true};
}

}  // namespace stallmap
