#include "trace/recorder/record_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <system_error>

#include "trace/format/limits.hpp"

namespace stallmap::trace {
namespace {

[[noreturn]] void fail(int error, const std::string& path) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

std::string create_file(const std::string& folder) {
  if (std::filesystem::is_regular_file(folder)) return folder;
  // A process id repeats after exec, and between containers and hosts.
  for (int repeat = 1;; ++repeat) {
    std::string path = folder + "/" + kRecordsPrefix + std::to_string(getpid()) +
                       (repeat > 1 ? "-" + std::to_string(repeat) : "") + kRecordsExtension;
    const int descriptor = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
      close(descriptor);
      return path;
    }
    if (errno != EEXIST) fail(errno, path);
  }
}

template <std::size_t Size>
void store(std::string_view text, std::array<char, Size>& field) {
  text.copy(field.data(), Size - 1);
}

}  // namespace

RecordWriter::~RecordWriter() {
  if (!stretch_.empty()) munmap(stretch_.data(), stretch_.size());
}

std::byte* RecordWriter::reserve(RecordFile& file, std::size_t bytes) {
  if (used_ + bytes > stretch_.size()) [[unlikely]] {
    // Stretches start small, so that a short-lived thread costs one page.
    const std::size_t wanted = std::max(bytes, std::min(2 * stretch_.size(), kLargestStretch));
    if (!stretch_.empty()) munmap(stretch_.data(), stretch_.size());
    stretch_ = {};
    used_ = 0;
    stretch_ = file.grow(wanted);
    if (stretch_.empty()) {
      file.count_dropped(1);
      return nullptr;
    }
  }
  used_ += bytes;
  return &stretch_[used_ - bytes];
}

RecordFile::RecordFile(const std::string& folder, bool light) : path_(create_file(folder)) {
  constexpr std::size_t kWindowOffset = sizeof(FileHeader) + sizeof(ProcessRecord);
  const std::span page = map_more(kWindowOffset + sizeof(WindowRecord));
  window_ = new (&page[kWindowOffset]) WindowRecord{};
  window_->header = {WindowRecord::kType, sizeof(WindowRecord) / 8};
  process_ = new (&page[sizeof(FileHeader)]) ProcessRecord{};
  process_->header = {ProcessRecord::kType, sizeof(ProcessRecord) / 8};
  process_->file_size = page.size();
  const std::chrono::nanoseconds date = std::chrono::system_clock::now().time_since_epoch();
  process_->wall_clock = date.count() - now();
  store(setting(kInvocationVariable), process_->invocation);
  gethostname(process_->host.data(), process_->host.size() - 1);

  header_ = new (page.data()) FileHeader{};
  header_->format = kFormat;
  header_->pid = static_cast<std::uint32_t>(getpid());
  header_->light = light ? 1 : 0;
  header_->started = header_->last_alive = now();
  // A program that sets its own title may have put its arguments there.
  const std::string_view title = program_invocation_short_name;
  store(title.substr(0, title.find(' ')), header_->program);
  header_->magic = kMagic;
}

RecordFile::~RecordFile() { munmap(header_, sizeof(FileHeader)); }

ContentId RecordFile::define_text(std::string_view text) {
  if (text.empty()) return 0;
  text = text.substr(0, kLongestText);
  const ContentId id = content_id(text);
  if (claim(id)) {
    append(TextRecord{{}, static_cast<std::uint32_t>(text.size()), id},
           std::as_bytes(std::span(text)));
  }
  return id;
}

std::span<std::byte> RecordFile::grow(std::size_t bytes) {
  if (out_of_space_) return {};
  try {
    return map_more(bytes);
  } catch (const std::system_error& error) {
    out_of_space_ = true;
    report_problem("recording stopped early: cannot write the trace: " + error.code().message());
    return {};
  }
}

std::span<std::byte> RecordFile::map_more(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  bytes = (bytes + page - 1) / page * page;
  const std::size_t offset = size_.fetch_add(bytes);

  if (offset + bytes > kLargestRecordsFile) fail(EFBIG, path_);
  // Passing the limit would raise SIGXFSZ in the program.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur) fail(EFBIG, path_);

  // Opened anew each time, because a program may close descriptors that it does not own.
  const int descriptor = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) fail(errno, path_);
  // Writing the zeros makes a full disk an error here, not a SIGBUS later, and leaves the pages
  // in memory.
  static std::array<char, kLargestStretch> zeros{};
  int error = 0;
  for (std::size_t done = 0; done < bytes && error == 0;) {
    const ssize_t written = pwrite(descriptor, zeros.data(), std::min(bytes - done, zeros.size()),
                                   static_cast<off_t>(offset + done));
    if (written >= 0) done += static_cast<std::size_t>(written);
    if (written < 0 && errno != EINTR) error = errno;
  }
  void* address = MAP_FAILED;
  if (error == 0) {
    address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor,
                   static_cast<off_t>(offset));
    error = errno;
  }
  close(descriptor);
  if (address == MAP_FAILED) fail(error, path_);
  if (process_ != nullptr) {
    const std::atomic_ref size(process_->file_size);
    std::uint64_t known = size;
    while (known < offset + bytes && !size.compare_exchange_weak(known, offset + bytes)) {
    }
  }
  return {static_cast<std::byte*>(address), bytes};
}

void RecordFile::report_problem(std::string_view problem) {
  if (!has_problem_.exchange(true)) store(problem, header_->problem);
}

}  // namespace stallmap::trace
