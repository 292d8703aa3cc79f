#include "host/placement.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/errors.hpp"

namespace stallmap {
namespace {

TEST(Placement, ListsOfIdsReadBackAsWritten) {
  EXPECT_EQ(parse_ids("0-2,5,7-8\n"), (Ids{0, 1, 2, 5, 7, 8}));
  EXPECT_EQ(format_ids({0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Ids ids;
    for (int i = 0; i < round % 30; ++i) ids.insert(static_cast<int>(random() % 40));
    ASSERT_EQ(parse_ids(format_ids(ids)), ids);
  }
}

// Node 1 is the GPU's but has no memory, and node 3 is memory alone.
Topology uneven() {
  return {
      {{0, {{0, 1}, true, 12}}, {1, {{2}, false, 10}}, {2, {{3}, true, 32}}, {3, {{}, true, 80}}},
      1,
      {0, 1, 2, 3}};
}

TEST(Placement, NearAndFarGoByDistanceAmongNodesWithCpus) {
  EXPECT_EQ(find_placement(uneven(), "near").cpus, Ids{2});
  EXPECT_EQ(find_placement(uneven(), "near").memory_node, -1);
  EXPECT_EQ(find_placement(uneven(), "far").memory_node, 2);
  EXPECT_EQ(find_placement(uneven(), "0").cpus, (Ids{0, 1}));
  EXPECT_EQ(find_placement(uneven(), "any").cpus.size(), 4U);
  EXPECT_THROW(find_placement(uneven(), "3"), UsageError);
}

TEST(Placement, WhereTheGpusNodeIsUnknownNothingIsBoundAndNothingIsFar) {
  Topology topology = uneven();
  topology.gpu_node.reset();
  EXPECT_EQ(find_placement(topology, "near").cpus, topology.allowed_cpus);
  EXPECT_EQ(find_placement(topology, "near").memory_node, -1);
  EXPECT_THROW(find_placement(topology, "far"), UsageError);
}

TEST(Placement, OneNodeHasNoFar) {
  EXPECT_THROW(find_placement({{{0, {{0}, true, 10}}}, 0, {0}}, "far"), UsageError);
}

}  // namespace
}  // namespace stallmap
