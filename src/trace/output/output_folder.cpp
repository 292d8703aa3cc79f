#include "trace/output/output_folder.hpp"

#include <fmt/format.h>

#include <fstream>

#include "trace/readers/checksum.hpp"

namespace stallmap::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestLedger = 4096;

Json entry_for(const fs::path& content, const std::string& saved_as) {
  Checksum checksum;
  std::ifstream input(content, std::ios::binary);
  std::vector<char> block(1 << 20);
  while (input.read(block.data(), std::ssize(block)).gcount() > 0) {
    checksum.add(std::span(block).first(static_cast<std::size_t>(input.gcount())));
  }
  return {{"saved_as", saved_as}, {"checksum", fmt::format("{:016x}", checksum.value())}};
}

std::string other_name(const fs::path& name, int attempt) {
  return fmt::format("{}.stallmap{}{}", name.stem().string(),
                     attempt > 1 ? fmt::format("-{}", attempt) : "", name.extension().string());
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder) : folder_(std::move(folder)) {
  std::error_code no_ledger;
  if (fs::file_size(folder_ / kLedgerFile, no_ledger) > kLargestLedger) return;
  Json ledger = Json::parse(read_text(folder_ / kLedgerFile), nullptr, false);
  if (ledger.is_object()) ledger_ = std::move(ledger);
}

void OutputFolder::write(const std::string& name, const Writer& write) {
  const fs::path draft = write_draft(folder_ / name, write);
  Json entry = entry_for(draft, name);
  std::string saved_as = name;
  for (int attempt = 1; !move_if_free(draft, folder_ / saved_as); ++attempt) {
    if (is_regular_file(fs::symlink_status(folder_ / saved_as))) {
      const Json present = entry_for(folder_ / saved_as, saved_as);
      if (present == entry) {
        fs::remove(draft);
        break;
      }
      if (present == ledger_[name]) {
        fs::rename(draft, folder_ / saved_as);
        break;
      }
    }
    entry["saved_as"] = saved_as = other_name(name, attempt);
  }
  if (saved_as != name) {
    detours_.push_back(
        fmt::format("{} stays, since it may hold someone else's work. The new one is {}.",
                    (folder_ / name).string(), saved_as));
  }
  ledger_[name] = entry;
  write_file(folder_ / kLedgerFile, [&](std::ostream& out) { out << dump(ledger_) << '\n'; });
}

}  // namespace stallmap::trace
