#include "calls/catalogue.hpp"
#include "calls/columns.hpp"
#include "cuda/check.hpp"
#include "cuda/checked_copy.hpp"

namespace stallmap {
namespace {

const auto flow =
    choice_axis("flow", "One copy, or with its reverse: on a second stream, or in the same kernel",
                {"one-way", "both-ways"});

const Timing device_us =
    Timing{"device_us_p50", "Median time on the GPU between events around the copy"}.unjudged();
const Timing device_bandwidth =
    Timing{"device_gbps", "Bytes moved over that time: without the launch and the wait", "GB/s",
           Better::higher}
        .unjudged();

/// Copies that are made at once, each on the stream in its place.
struct Traffic {
  std::vector<Operation> copies;
  std::vector<cudaStream_t> streams;

  void each(Operation::Step Operation::* step) const {
    for (const auto& copy : copies) (copy.*step)();
  }
};

Operation exchange_by_kernel(Rig& rig, const Case& point, cudaStream_t stream) {
  const Region region{point[axis::bytes]};
  const CheckedCopy out(rig, point[axis::src], point[axis::dst], region, 0);
  const CheckedCopy back(rig, point[axis::dst], point[axis::src], region, 1);
  const auto for_both = [=](void (CheckedCopy::*step)() const) {
    return [=] {
      (out.*step)();
      (back.*step)();
    };
  };
  return {
      .issue =
          [=] { check(kernels::copy_both(out.as_piece(), back.as_piece(), region.width, stream)); },
      .prepare = for_both(&CheckedCopy::place_pages),
      .spoil = for_both(&CheckedCopy::spoil),
      .verify = for_both(&CheckedCopy::verify)};
}

Traffic traffic_of(Rig& rig, const Case& point) {
  cudaStream_t stream = rig.stream(point[axis::stream]);
  if (point[flow] == "one-way") return {{make_operation(rig, point)}, {stream}};
  if (point[axis::call] == "cudaLaunchKernel") {
    return {{exchange_by_kernel(rig, point, stream)}, {stream}};
  }
  const Case reversed = point.with(axis::src, point[axis::dst]).with(axis::dst, point[axis::src]);
  return {{make_operation(rig, point), make_operation(rig, reversed, 1)},
          {stream, rig.stream(point[axis::stream], 1)}};
}

// From an event before the first copy to the latest of those after each.
double time_on_device(const Traffic& traffic, const std::array<Event, 3>& events) {
  traffic.each(&Operation::prepare);
  check(cudaEventRecord(events.back().get(), traffic.streams.front()));
  traffic.each(&Operation::issue);
  for (std::size_t i = 0; i < traffic.streams.size(); ++i) {
    check(cudaEventRecord(events.at(i).get(), traffic.streams[i]));
  }
  float longest_ms = 0;
  for (std::size_t i = 0; i < traffic.streams.size(); ++i) {
    float ms = 0;
    check(cudaEventSynchronize(events.back().get()));
    check(cudaEventSynchronize(events.at(i).get()));
    check(cudaEventElapsedTime(&ms, events.back().get(), events.at(i).get()));
    longest_ms = std::max(longest_ms, ms);
  }
  return longest_ms * 1e3;
}

bool is_pageable(const Case& point) {
  return point[axis::src] == Memory::pageable || point[axis::dst] == Memory::pageable;
}

void measure(Rig& rig, const Case& point, Measurement& results) {
  const Traffic traffic = traffic_of(rig, point);
  // A pageable copy is all call, and steady. The few microseconds of any other need more samples.
  const auto [total, call] = results.sample(
      {.time = Micros(800), .fewest = is_pageable(point) ? 2U : 5U},
      [&] {
        traffic.each(&Operation::prepare);
        const Stopwatch watch;
        traffic.each(&Operation::issue);
        const double in_call = watch.us();
        for (cudaStream_t stream : traffic.streams) check(cudaStreamSynchronize(stream));
        return std::array{watch.us(), in_call};
      },
      [&] { traffic.each(&Operation::spoil); });

  // In a pass of its own, because the events cost as much as a small copy.
  const std::array events = {make_event(cudaEventDefault), make_event(cudaEventDefault),
                             make_event(cudaEventDefault)};
  const Budget brief{
      .time = Micros(200), .fewest = total.median() < 300 ? 5U : 1U, .warm_up = false};
  const Series on_device = results.sample(brief, [&] { return time_on_device(traffic, events); });
  traffic.each(&Operation::verify);

  const std::size_t moved = point[axis::bytes] * (point[flow] == "both-ways" ? 2 : 1);
  results.set(column::call_us, call.median());
  results.set(column::total_us, total.median());
  results.set(column::bandwidth, gbps(moved, total.median()));
  results.set(device_us, on_device.median());
  results.set(device_bandwidth, gbps(moved, on_device.median()));
}

std::vector<Grid> grids() {
  const auto one_way = [](const char* name, const char* detail,
                          const std::vector<std::size_t>& sizes) {
    return find_call(name, detail)
        .grid.only(flow, {"one-way"})
        .over(axis::bytes, sizes)
        .preferring(axis::stream, {StreamKind::nonblocking});
  };
  const auto sizes_to = [](std::size_t largest) {
    auto sizes = geometric(KiB, largest, 4);
    sizes.insert(sizes.begin(), {4, 64});
    return sizes;
  };
  const auto up_to = [&](std::size_t largest) {
    return one_way("cudaMemcpyAsync", "", sizes_to(largest));
  };
  const std::vector few_sizes = {4 * KiB, 256 * KiB, 16 * MiB};
  const std::vector usual = {Memory::pageable, Memory::pinned};

  std::vector<Grid> grids;
  append(grids,
         to_and_from_device(up_to(256 * MiB), {Memory::pageable, Memory::pinned, Memory::device}));
  append(grids, to_and_from_device(up_to(64 * MiB), {Memory::registered, Memory::managed}));
  append(grids, to_and_from_device(one_way("cudaMemcpyAsync", "", few_sizes),
                                   {Memory::write_combined, Memory::huge_page}));
  append(grids, to_and_from_device(
                    one_way("cudaMemcpyAsync", "", {4 * KiB, MiB}).only(axis::stream, kAllStreams),
                    usual));
  append(grids,
         to_and_from_device(
             one_way("cudaMemcpy", "", few_sizes).preferring(axis::stream, {StreamKind::legacy}),
             usual));
  append(grids, to_and_from_device(one_way("cudaMemcpy2DAsync", "", {4 * KiB, 256 * KiB, 4 * MiB}),
                                   {Memory::pageable, Memory::pinned, Memory::device}));
  const Grid by_kernel = one_way("cudaLaunchKernel", "copy", geometric(4 * KiB, 256 * MiB, 16));
  append(grids, to_and_from_device(by_kernel, {Memory::pinned, Memory::device}));
  for (const Grid& grid :
       {one_way("cudaMemcpyAsync", "", geometric(4 * KiB, 256 * MiB, 16)), by_kernel}) {
    grids.push_back(
        grid.only(flow, {"both-ways"})
            .where([](const Case& point) { return contains(kCreatedStreams, point[axis::stream]); })
            .over(axis::src, {Memory::pinned})
            .over(axis::dst, {Memory::device}));
  }
  return grids;
}

std::vector<Plot> plots() {
  const auto copies = [](const Strings& from, const Strings& to) -> std::map<std::string, Strings> {
    return {{"call", {"cudaMemcpyAsync"}},
            {"flow", {"one-way"}},
            {"stream", {"nonblocking"}},
            {"src", from},
            {"dst", to}};
  };
  const Strings host = {"pageable", "pinned", "registered", "write-combined", "huge-page"};
  const Strings on_gpu = {"device", "managed"};
  const Strings bandwidth = {"bandwidth_gbps"};
  return {
      {"upload", "Bandwidth to the device", "bytes", bandwidth, "", copies(host, {"device"})},
      {"download", "Bandwidth from the device", "bytes", bandwidth, "", copies({"device"}, host)},
      {"local", "Bandwidth within the device", "bytes", bandwidth, "", copies(on_gpu, on_gpu)},
      {"call",
       "Uploads: time in the call and time to completion",
       "bytes",
       {"call_us_p50", "total_us_p50"},
       "src",
       copies({"pageable", "pinned"}, {"device"}),
       true},
      {"ways",
       "Pinned uploads by copy, 2D copy and kernel, alone and beside a download",
       "bytes",
       bandwidth,
       "flow",
       {{"src", {"pinned"}}, {"dst", {"device"}}, {"stream", {"nonblocking"}}}}};
}

Grid quick() {
  return usual_calls().where([](const Case& point) { return point[axis::bytes] <= 16 * MiB; });
}

}  // namespace

Family transfer_family() {
  return {.schema = {.name = "transfer",
                     .question = "How long does a copy hold the host, and how fast does it move?",
                     .axes = {&axis::call, &axis::detail, &flow, &axis::src, &axis::dst,
                              &axis::bytes, &axis::stream},
                     .results = {&column::call_us, &column::total_us, &device_us,
                                 &column::bandwidth, &device_bandwidth},
                     .grids = grids(),
                     .plots = plots(),
                     .quick = quick()},
          .measure = with_rig(measure),
          .footprint =
              [](const Case& point) {
                return call_footprint(point, point[flow] == "both-ways" ? 2 : 1);
              },
          .revisited = [](const Case& point) { return point[axis::bytes] <= 16 * MiB; }};
}

}  // namespace stallmap
