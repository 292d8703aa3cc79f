#include "host/driver_library.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace stallmap {
namespace {

using namespace std::string_literals;

DriverLibrary identify(const std::string& bytes) {
  // The name of another version, which must not be believed.
  const auto path = testing::TempDir() + std::to_string(getpid()) + "-libcuda.so.580.65.06";
  std::ofstream(path, std::ios::binary) << bytes;
  DriverLibrary found = identify_driver(path);
  std::filesystem::remove(path);
  return found;
}

TEST(DriverLibrary, HasItsOwnVersionAndNotOneThatItAccepts) {
  EXPECT_EQ(identify("535.54.02\0/etc/nvidia-application-profiles-rc.d/:/usr/share/nvidia/"
                     "nvidia-application-profiles-595.45.04-rc\0"s)
                .version,
            "595.45.04");
  EXPECT_EQ(identify("libnvidia-gpucomp.so.570.124\0"s).version, "570.124");
}

TEST(DriverLibrary, TwoWithoutAVersionAreStillToldApart) {
  const std::string bytes(101, 'x');
  const DriverLibrary first = identify(bytes);
  EXPECT_TRUE(first.version.starts_with("unknown-"));
  EXPECT_EQ(identify(bytes).build_id, first.build_id);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] = 'y';
    EXPECT_NE(identify(changed).version, first.version) << at;
  }
}

}  // namespace
}  // namespace stallmap
