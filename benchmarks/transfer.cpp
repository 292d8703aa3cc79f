#include "calls/catalogue.hpp"
#include "calls/columns.hpp"
#include "cuda/check.hpp"

namespace stallmap {
namespace {

const auto flow = choice_axis("flow", "One copy, or with its reverse on a second stream",
                              {"one-way", "both-ways"});

const Timing device_us =
    Timing{"device_us_p50", "Median time on the GPU between events around one copy"}.unjudged();

Case reversed(const Case& point) {
  return point.with(axis::src, point[axis::dst]).with(axis::dst, point[axis::src]);
}

double time_on_device(const Operation& copy, cudaStream_t stream, const Event& before,
                      const Event& after) {
  copy.prepare();
  check(cudaEventRecord(before.get(), stream));
  copy.issue();
  check(cudaEventRecord(after.get(), stream));
  check(cudaEventSynchronize(after.get()));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, before.get(), after.get()));
  return milliseconds * 1e3;
}

void measure(Rig& rig, const Case& point, Measurement& results) {
  std::vector copies = {make_operation(rig, point)};
  std::vector streams = {rig.stream(point[axis::stream])};
  if (point[flow] == "both-ways") {
    copies.push_back(make_operation(rig, reversed(point), 1));
    streams.push_back(rig.stream(point[axis::stream], 1));
  }
  // A pageable copy is all call, and steady. The few microseconds of any other need more samples.
  const bool pageable =
      point[axis::src] == Memory::pageable || point[axis::dst] == Memory::pageable;
  const auto [total, call] = results.sample(
      {.time = Micros(1500), .fewest = pageable ? 2U : 5U},
      [&] {
        for (const auto& copy : copies) copy.prepare();
        const Stopwatch watch;
        for (const auto& copy : copies) copy.issue();
        const double in_call = watch.us();
        for (cudaStream_t stream : streams) check(cudaStreamSynchronize(stream));
        return std::array{watch.us(), in_call};
      },
      [&] {
        for (const auto& copy : copies) copy.spoil();
      });
  results.set(column::call_us, call.median());
  results.set(column::total_us, total.median());
  results.set(column::bandwidth, gbps(point[axis::bytes] * copies.size(), total.median()));

  // In a pass of its own, because the events cost as much as a small copy.
  if (copies.size() == 1) {
    const Event before = make_event(cudaEventDefault);
    const Event after = make_event(cudaEventDefault);
    const Budget brief{.fewest = total.median() < 200 ? 5U : 1U, .warm_up = false};
    results.set(
        device_us,
        results.sample(brief, [&] { return time_on_device(copies[0], streams[0], before, after); })
            .median());
  }
  for (const auto& copy : copies) copy.verify();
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

}  // namespace

Family transfer_family() {
  return {
      .schema = {.name = "transfer",
                 .question = "How long does a copy hold the host, and how fast does it move?",
                 .axes = {&axis::call, &axis::detail, &flow, &axis::src, &axis::dst, &axis::bytes,
                          &axis::stream},
                 .results = {&column::call_us, &column::total_us, &device_us, &column::bandwidth},
                 .grids = grids(),
                 .plots = plots()},
      .measure = with_rig(measure),
      .footprint = [](const Case& point) {
        return call_footprint(point, point[flow] == "both-ways" ? 2 : 1);
      }};
}

}  // namespace stallmap
