// What can be checked of the real families without running them.
#include <gtest/gtest.h>

#include <set>

#include "calls/catalogue.hpp"
#include "cuda/checked_copy.hpp"
#include "harness/request.hpp"
#include "harness/room.hpp"
#include "support/file.hpp"
#include "tests/suite_with_example.hpp"

namespace stallmap {
namespace {

std::set<std::string> names(const Request& request) {
  std::set<std::string> found;
  for (const auto& plan : make_plan(families(), {request}, false)) {
    for (const auto& planned : plan.cases) found.insert(planned.name);
  }
  return found;
}

TEST(Suite, EveryCaseNameGivesBackItsCase) {
  for (const auto& plan : make_plan(families(), {{}}, false)) {
    for (const auto& planned : plan.cases) {
      ASSERT_EQ(Case::from_name(planned.name).values, planned.point.values) << planned.name;
    }
  }
}

TEST(Suite, ACaseNameAsSetOptionsReproducesThatCase) {
  for (const auto& plan : make_plan(families(), {{}}, false)) {
    for (std::size_t i = 0; i < plan.cases.size(); i += 7) {
      Request request{{plan.family->schema.name}};
      for (const auto& [axis, value] : plan.cases[i].point.values) {
        request.set.push_back(join({axis, value}, "="));
      }
      ASSERT_TRUE(names(request).contains(plan.cases[i].name)) << plan.cases[i].name;
    }
  }
}

TEST(Suite, BlockingHasEveryMemoryPairSizeAndStreamOfThePlainCopies) {
  EXPECT_GE(names({{"blocking"}}).size(), 800U);
  EXPECT_EQ(names({{"blocking"}, {"call=cudaMemcpy"}}).size(), 25U * 3 * 2);
  EXPECT_EQ(names({{"blocking"}, {"call=cudaMemcpyAsync"}}).size(), 25U * 3 * 4);
}

TEST(Suite, QuickHasFewerCasesOfEveryFamilyAndStillAsksAboutEveryCoreCall) {
  const Plan full = make_plan(families(), {{}}, false);
  const Plan quick = make_plan(families(), {{}}, true);
  ASSERT_EQ(quick.size(), full.size());
  for (std::size_t i = 0; i < quick.size(); ++i) {
    EXPECT_LT(quick[i].cases.size(), full[i].cases.size()) << full[i].family->schema.name;
  }
  std::set<const Call*> asked;
  for (const auto& planned : quick.front().cases) asked.insert(&call_of(planned.point));
  for (const Call& call : catalogue()) {
    const bool core = call.sweep == Sweep::whole || call.sweep == Sweep::usual;
    EXPECT_TRUE(!core || asked.contains(&call)) << call.name();
  }
}

TEST(Suite, AKernelIsNeverGivenPageableMemory) {
  EXPECT_THROW(names({{"transfer"}, {"call=cudaLaunchKernel", "src=pageable"}}), UsageError);
  EXPECT_THROW(names({{"fragments"}, {"method=gather", "src=pageable"}}), UsageError);
}

TEST(Suite, TheDefaultRunStaysWithinItsMemoryLimits) {
  for (const auto& plan : make_plan(families(), {{}}, false)) {
    const Footprint most = plan.footprint();
    EXPECT_LE(total_of(most, "pinned") + total_of(most, "registered") +
                  total_of(most, "write-combined") + total_of(most, "huge-page"),
              GiB)
        << plan.family->schema.name;
    EXPECT_LE(total_of(most, "managed"), 256 * MiB) << plan.family->schema.name;
  }
}

TEST(Suite, ASmallMachineLosesOnlyTheCasesThatDoNotFit) {
  const Plan plan = make_plan(families(), {{}}, false);
  const FittedPlan on_4_gb = fit_plan(plan, {.free_bytes = 3300 * MiB}, 8 * GiB);
  ASSERT_EQ(on_4_gb.too_large.size(), 1U);
  EXPECT_EQ(on_4_gb.too_large[0].planned.name,
            "processes/measure:latency/neighbours:4/neighbour_kind:process");
  for (const std::size_t room : {700 * MiB, GiB, 2 * GiB}) {
    const FittedPlan fitted = fit_plan(plan, {.free_bytes = room}, room);
    std::size_t cases = fitted.too_large.size();
    for (const auto& family : fitted.fitting) {
      EXPECT_TRUE(has_room(family.footprint(), room, room)) << family.family->schema.name;
      cases += family.cases.size();
    }
    EXPECT_EQ(cases, names({}).size());
  }
}

TEST(Suite, ARefusalNamesAnAxisThatWouldHelp) {
  const Plan plan = make_plan(families(), {{{"processes"}, {"neighbours=8"}}}, false);
  try {
    fit_plan(plan, {.free_bytes = 4 * GiB}, 64 * GiB);
    FAIL() << "eight neighbours do not fit";
  } catch (const UsageError& error) {
    EXPECT_TRUE(std::string(error.what()).ends_with("Ask for less with --set neighbours=..."));
  }
}

TEST(Suite, BuffersThatAWorkerKeepsFromOtherCasesCount) {
  const Plan plan = make_plan(
      families(),
      {{{"blocking"}, {"call=cudaMemcpy2D", "src=managed", "dst=managed,device", "bytes=1GiB"}}},
      false);
  const Footprint most = plan[0].footprint();
  EXPECT_EQ(total_of(most, "managed"), 4 * GiB);
  EXPECT_EQ(total_of(most, "device"), 2 * GiB);
}

TEST(Suite, EveryMedianIsJudged) {
  for (const auto& family : families()) {
    for (const Column* column : family.schema.results) {
      EXPECT_TRUE(column->judged || !column->name.ends_with("_p50")) << column->name;
    }
  }
}

TEST(Suite, AtMostTenTimingsAreDescriptiveAndNoneOfTheBasicFamilies) {
  Strings declared;
  for (const auto& [family, cases] : make_plan(families(), {{}}, false)) {
    for (const auto& planned : cases) {
      for (const Column* column : family->schema.results) {
        if (family->schema.is_descriptive(planned.point, *column)) {
          declared.push_back(family->schema.name);
        }
      }
    }
  }
  EXPECT_LE(declared.size(), 10U);
  for (const char* basic : {"transfer", "launch", "allocation", "cost"}) {
    EXPECT_FALSE(contains(declared, basic)) << basic;
  }
}

TEST(Suite, CostHasEveryFunctionThatADefaultRunAsksAbout) {
  std::set<std::string> costed;
  for (const auto& name : names({{"cost"}})) costed.insert(Case::from_name(name)[axis::call]);
  for (const Call& call : catalogue()) {
    EXPECT_EQ(costed.contains(call.name()), call.sweep != Sweep::on_request) << call.name();
    if (call.queues_work || call.name().contains("Query") || call.name().contains("Pointer")) {
      EXPECT_FALSE(is_set_up(call.name())) << call.name();
    }
  }
  EXPECT_TRUE(is_set_up("cuModuleLoadData"));
}

TEST(Suite, PlotsNameOnlyColumnsThatExist) {
  for (const auto& family : families()) {
    const Strings header = csv_header(family.schema);
    EXPECT_EQ(std::set(header.begin(), header.end()).size(), header.size()) << family.schema.name;
    for (const auto& plot : family.schema.plots) {
      Strings named = plot.y;
      named.push_back(plot.x);
      if (!plot.panel.empty()) named.push_back(plot.panel);
      for (const auto& [axis, values] : plot.where) named.push_back(axis);
      for (const auto& column : named)
        EXPECT_TRUE(contains(header, column)) << plot.name << " " << column;
    }
  }
}

TEST(Suite, TheManualShowsTheExampleFamilyAsItIsCompiled) {
  const std::string example = read_text(SOURCE_FOLDER "/examples/memset_family.cpp");
  ASSERT_FALSE(example.empty());
  EXPECT_NE(read_text(SOURCE_FOLDER "/docs/extending.md").find(example), std::string::npos);
}

TEST(Region, MaskMarksExactlyTheBytesOfItsRows) {
  for (const std::size_t bytes : {1, 7, 8, 24, 1000, 1024, 28 * 1024}) {
    for (const Region& region :
         {Region{bytes}, strided_region(bytes), Region{bytes, 3, bytes + 5}}) {
      std::size_t inside = 0;
      for (std::size_t offset = 0; offset < region.extent(); ++offset) {
        const bool marked = (region.mask(offset / 8) >> (offset % 8 * 8) & 0xff) == 0xff;
        ASSERT_EQ(marked,
                  offset / region.pitch < region.rows && offset % region.pitch < region.width);
        inside += marked ? 1 : 0;
      }
      EXPECT_EQ(inside, region.bytes());
    }
    EXPECT_EQ(strided_region(bytes).bytes(), bytes);
  }
}

}  // namespace
}  // namespace stallmap
