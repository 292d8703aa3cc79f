// A trace is whole, or says that it is not.
#include <random>

#include "shell.hpp"
#include "trace/output/tables.hpp"
#include "trace/output/trace_folder.hpp"
#include "trace/readers/command_name.hpp"
#include "trace/recorder/record_file.hpp"

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

class Integrity : public Shell {
 protected:
  Findings replayed() { return analyse_trace(open_trace(folder.path()), "", {}).findings; }

  /// Returns the file of records.
  fs::path make_sealed_trace() {
    const Manifest unsealed{.ending = Ending{}, .id = "0123456789abcdef"};
    setenv(kInvocationVariable, unsealed.id.c_str(), 1);
    RecordFile file(folder.path(), false);
    unsetenv(kInvocationVariable);
    file.append(FunctionRecord{{}, 1, file.define_text("cudaDeviceSynchronize")});
    for (std::uint32_t call = 1; call < 1000; ++call) {
      file.append(CallRecord{{}, 1, call * 100'000LL, call * 100'000LL + 50'000, 0, call, 1});
    }
    file.mark_finished();
    Manifest manifest = unsealed;
    seal(folder.path(), manifest);
    write_manifest(folder.path() / kManifestFile, manifest);
    return record_files(folder.path()).at(0);
  }
};

TEST_F(Integrity, EveryCutIsLabelled) {
  const fs::path file = make_sealed_trace();
  ASSERT_FALSE(replayed().partial);
  for (auto size = static_cast<long>(file_size(file)) - 512; size >= 0; size -= 512) {
    fs::resize_file(file, size);
    const Findings findings = replayed();
    ASSERT_TRUE(findings.partial && findings.damaged) << size;
  }
  fs::remove(file);
  EXPECT_TRUE(mentions(join(replayed().notes, "\n"), file.filename().string() + " is missing"));
}

TEST_F(Integrity, EveryChangedByteIsLabelled) {
  const fs::path file = make_sealed_trace();
  const std::string original = content_of(file);
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    std::string bytes = original;
    const std::size_t place = random() % (trial % 2 == 0 ? 640 : bytes.size());
    bytes[place] = static_cast<char>(bytes[place] ^ (1 + random() % 255));
    std::ofstream(file, std::ios::binary) << bytes;
    ASSERT_TRUE(replayed().damaged) << place;
  }
}

TEST_F(Integrity, ACutShowsWithoutAManifestsChecksum) {
  const fs::path file = make_sealed_trace();
  fs::resize_file(file, 8192);
  EXPECT_TRUE(read_process(file).damaged);
}

TEST_F(Integrity, EveryCutThatChangesAFormat1TracesFindingsIsLabelled) {
  int changed = 0;
  for (const auto& recorded : fs::directory_iterator(RELEASED_FOLDER)) {
    for (const fs::path& original : record_files(recorded)) {
      for (const auto& left : fs::directory_iterator(folder.path())) fs::remove(left);
      fs::copy(recorded, folder.path());
      const Json whole = findings_to_json(replayed());
      ASSERT_FALSE(replayed().damaged) << original;
      const fs::path file = folder.path() / original.filename();
      for (auto size = static_cast<long>(file_size(file)) - 2048; size >= 0; size -= 2048) {
        fs::resize_file(file, size);
        const Findings findings = replayed();
        if (findings_to_json(findings) == whole) continue;
        ++changed;
        EXPECT_TRUE(findings.partial) << original << " cut to " << size;
      }
      fs::remove(file);
      EXPECT_TRUE(replayed().partial || whole["records"] == 0) << original << " is missing";
    }
  }
  EXPECT_GT(changed, 500);
}

TEST(CommandName, KeepsTheProgramAndItsScriptAlone) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/opt/bin/train --token s3cret", "train"},
      {"python3.12 -u jobs/train.py --key s3cret", "python3.12 train.py"},
      {"python -m pkg.train s3cret", "python -m pkg.train"},
      {"python -c s3cret", "python"},
      {"bash run s3cret", "bash run"},
      {"sh -c s3cret.sh", "sh"},
      {"env KEY=s3cret.py python3 a.py", "env a.py"},
      {"tool --user python s3cret", "tool"},
      {"tool --password s3cret.py", "tool"},
      {"python https://user:s3cret@host/a.py", "python"}};
  for (const auto& [command, name] : cases) {
    EXPECT_EQ(join(name_of_command(split(command, ' '), Files::kAtHand), " "), name);
  }
  const Strings launched{"torchrun", "--rdzv-id", "s3cret", SOURCE_FOLDER "/examples/cupy_loop.py"};
  EXPECT_EQ(name_of_command(launched, Files::kAtHand), Strings({"torchrun", "cupy_loop.py"}));
}

}  // namespace
}  // namespace stallmap::trace
