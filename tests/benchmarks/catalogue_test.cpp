// The cases that the verdict families derive from the whole catalogue.
#include "calls/catalogue.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <set>

#include "benchmarks/suite.hpp"
#include "harness/request.hpp"
#include "kernels/loadable.hpp"

namespace stallmap {
namespace {

const Families& all_families() {
  static const Families all = make_families(suite());
  return all;
}

std::vector<PlannedCase> cases(const Request& request, bool quick = false) {
  const Plan plan = make_plan(all_families(), {request}, quick);
  return plan.empty() ? std::vector<PlannedCase>{} : plan.front().cases;
}

std::set<const Call*> asked(const Request& request) {
  std::set<const Call*> calls;
  for (const auto& planned : cases(request)) {
    if (planned.point.has(axis::call)) calls.insert(&call_of(planned.point));
  }
  return calls;
}

TEST(Catalogue, NoTwoEntriesShareANameAndADetail) {
  for (const Call& call : catalogue()) {
    EXPECT_EQ(&find_call(call.name(), call.detail()), &call) << call.name();
  }
}

TEST(Catalogue, EveryEntryGetsItsVerdictsWithoutBeingListed) {
  const auto blocking = asked({{"blocking"}});
  const auto ordering = asked({{"ordering"}});
  const auto threads = asked({{"threads"}, {"measure=wait"}});
  for (const Call& call : catalogue()) {
    const bool by_default = call.sweep != Sweep::on_request;
    const bool own_call = call.sweep != Sweep::ordering_only;
    EXPECT_EQ(blocking.contains(&call), by_default && own_call) << call.name();
    EXPECT_EQ(threads.contains(&call), by_default && own_call) << call.name();
    EXPECT_EQ(ordering.contains(&call), by_default && !call.needs_hold) << call.name();
  }
}

TEST(Catalogue, ThreadsTriesACopyWithPageableMemoryWhereItTakesAny) {
  std::set<const Call*> with_pageable;
  for (const auto& planned : cases({{"threads"}, {"measure=wait"}})) {
    const Case& point = planned.point;
    if (point.find(axis::src) == Memory::pageable || point.find(axis::dst) == Memory::pageable) {
      with_pageable.insert(&call_of(point));
    }
  }
  for (const char* side : {"src=pageable", "dst=pageable"}) {
    for (const Call* call : asked({{"blocking"}, {side}})) {
      EXPECT_TRUE(with_pageable.contains(call)) << call->name();
    }
  }
}

TEST(Catalogue, AnEntryOnRequestIsMeasuredWhenNamed) {
  for (const char* family : {"blocking", "ordering", "threads"}) {
    EXPECT_EQ(asked({{family}, {"call=cuCtxCreate"}}), std::set{&find_call("cuCtxCreate")});
  }
}

TEST(Catalogue, SetReachesWhatANarrowSweepLeavesOut) {
  const Strings beyond = {"call=cuMemcpyHtoD", "src=registered", "bytes=3KiB", "stream=per-thread"};
  ASSERT_EQ(cases({{"blocking"}, beyond}).size(), 1U);
  EXPECT_THROW(cases({{"blocking"}, {"call=cuMemcpyHtoD", "src=device"}}), UsageError);
  EXPECT_EQ(cases({{"threads"}, {"call=cuModuleUnload", "victim=malloc"}}).size(), 1U);
}

TEST(Catalogue, CoreCallsShareNoWorkerWithTheOthers) {
  for (const std::string& name : Strings{"blocking", "ordering", "threads"}) {
    const Family& family = find_family(all_families(), name);
    std::map<Environment, std::set<bool>> workers;
    for (const auto& planned : cases({{name}})) {
      workers[family.environment(planned.point)].insert(is_core(planned.point));
    }
    EXPECT_EQ(workers.size(), 4U) << name;
    for (const auto& [variables, kinds] : workers) EXPECT_EQ(kinds.size(), 1U) << name;
  }
}

TEST(Catalogue, QuickTakesAtMostOneCaseOfEachFunctionBeyondTheCore) {
  std::multiset<std::string> beyond;
  for (const char* family : {"blocking", "ordering", "threads", "threshold"}) {
    for (const auto& planned : cases({{family}}, true)) {
      if (!is_core(planned.point)) beyond.insert(planned.point[axis::call]);
    }
  }
  EXPECT_GT(beyond.size(), 150U);
  for (const auto& name : beyond) EXPECT_EQ(beyond.count(name), 1U) << name;
}

TEST(Catalogue, TheImagesAreFatBinariesThatDiffer) {
  std::set<std::string> images;
  for (const auto kind :
       {kernels::Image::plain, kernels::Image::managed, kernels::Image::relocatable}) {
    const auto image = kernels::image(kind);
    struct {
      std::uint32_t magic;
      std::uint16_t version;
      std::uint16_t header_bytes;
      std::uint64_t body_bytes;
    } header{};
    ASSERT_GT(image.size(), sizeof header);
    std::memcpy(&header, image.data(), sizeof header);
    EXPECT_EQ(header.magic, 0xba55'ed50);
    EXPECT_EQ(header.header_bytes + header.body_bytes, image.size());
    images.emplace(image.begin(), image.end());
  }
  EXPECT_EQ(images.size(), 3U);
}

}  // namespace
}  // namespace stallmap
