// The stallmap command over made-up families and a made-up GPU, for tests of the harness.
#include <sched.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <thread>

#include "cli/app.hpp"
#include "harness/counting.hpp"
#include "host/host_facts.hpp"
#include "host/placement.hpp"
#include "support/size.hpp"

namespace stallmap {
namespace {

const auto bytes = number_axis("bytes", "A size", "bytes", 1, 1024 * GiB);
const auto fate = choice_axis("fate", "What the case does");
const Timing time_taken{"total_us_p50", "Made up from the size and TOY_SPEED"};
const Timing rate{"per_ms", "Made up too", "1/ms", Better::higher};
const Count pid{"pid", "The worker", "processes", Better::neither};
const Count started{"started", "When it was measured", "us", Better::neither};
const Count counter{"counter", "The worker that counted", "processes", Better::neither};
const Note cpus{"cpus", "Where the worker may run"};
const Verdict waits{"waits", "Made up"};

bool told_of_crowding = false;

std::string setting(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

void measure_sizes(const Case& point, Measurement& results) {
  std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(setting("TOY_PAUSE_MS", "0"))));
  if (std::to_string(point[bytes]) == setting("TOY_CRASH_AT", "")) std::abort();
  double each = static_cast<double>(point[bytes]) / std::stod(setting("TOY_SPEED", "1000"));
  if (std::to_string(point[bytes]) == setting("TOY_NOISE_AT", "")) {
    // Seeded by the variant and its visits so far, so that chance never makes the noise quiet.
    const std::string speed = setting("TOY_SPEED", "1000");
    std::ofstream(".visits-" + speed, std::ios::app) << '.';
    std::mt19937 random(std::stoul(speed) + read_text(".visits-" + speed).size());
    each *= std::exp2(static_cast<double>(random() % 1000) / 250);
  }
  results.set(time_taken, results.sample({.fewest = 7, .most = 7}, [&] {
    if (std::getenv("TOY_SAMPLES") != nullptr) {
      std::ofstream(setting("TOY_SAMPLES", ""), std::ios::app)
          << point[bytes] << " " << getpid() << " " << sched_getcpu() << "\n";
    }
    return each;
  }));
  results.set(cpus, process_status("Cpus_allowed_list"));
  results.set(pid, static_cast<std::size_t>(getpid()));
  results.set(started, static_cast<std::size_t>(Micros(Clock::now().time_since_epoch()).count()));
}

void count_sizes(const Case& point, Measurement& results) {
  if (std::to_string(point[bytes]) == setting("TOY_COUNT_CRASH_AT", "")) std::abort();
  results.set(counter, static_cast<std::size_t>(getpid()));
}

void meet_fate(const Case& point, Measurement& results) {
  const std::string what = point[fate];
  results.set(waits, false);
  if (what == "uneven") {
    // The best rate is not in the best visit.
    static std::vector<std::pair<double, double>> visits = {
        {10.2, 99}, {20, 110}, {10, 100}, {30, 50}};
    const auto [us, per_ms] = visits.back();
    visits.pop_back();
    std::vector samples = {us, us, 100 * us};
    const auto take = [&] {
      const double next = samples.back();
      samples.pop_back();
      return next;
    };
    results.set(time_taken, results.sample({.most = 3, .warm_up = false}, take).median());
    results.set(rate, per_ms);
  }
  if (what == "crash") std::abort();
  if (what == "wrong")
    results.sample({}, []() -> double { throw std::runtime_error("wrong, \"very\"\nwrong"); });
  if (what == "lacking") throw Unsupported("no such unit");
  if (what == "fickle") {
    const std::string marker = setting("TOY_MARKER", "");
    results.set(waits, !std::filesystem::create_directory(marker));
  }
  if (what == "company") {
    const ChildProcess grandchild("fates", {});
    std::ofstream(setting("TOY_ACTIVITY", "")) << setting("TOY_PROCESSES", "");
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    results.set(waits, !told_of_crowding);
  }
  if (what == "hang") {
    ChildProcess grandchild("fates", {});
    std::this_thread::sleep_for(std::chrono::seconds(100));
  }
}

Json probe(int device) {
  const int devices = std::stoi(setting("TOY_DEVICES", "1"));
  if (device >= devices) throw UsageError("There is no GPU " + std::to_string(device));
  // As the loader would, but blind to a real driver: made-up ones are small files. The system's
  // is this program, which holds the version in a real one's words.
  [[gnu::used]] static constexpr char kVersion[] = "nvidia-application-profiles-1.0-rc";
  std::filesystem::path library = "/proc/self/exe";
  const auto candidate =
      std::filesystem::path(split(setting("LD_LIBRARY_PATH", ""), ':').front()) / "libcuda.so.1";
  if (exists(candidate) && file_size(candidate) < KiB) library = canonical(candidate);
  return {{"gpu",
           {{"name", "Toy GPU/" + std::to_string(device)},
            {"uuid", setting("TOY_UUID", "toy") + std::to_string(device)},
            {"index", device},
            {"pci_bus_id", "0"},
            {"compute_mode", setting("TOY_COMPUTE_MODE", "default")},
            {"memory_bytes", 8 * GiB}}},
          {"runtime", "1.0"},
          {"devices", devices},
          {"library", library.string()}};
}

// The link's generation is the number in the file TOY_LINK.
Json monitor(const GpuAddress& /*gpu*/) {
  const auto free = parse_size(setting("TOY_FREE", ""));
  const auto generation = parse_count(trim(read_text(setting("TOY_LINK", ""))));
  return {{"driver", {{"kernel_mode", nullptr}}},
          {"pcie", {{"generation", generation.value_or(4)}, {"max_generation", 4}}},
          {"state", {{"sm_mhz", 1}}},
          {"free_bytes", free ? Json(*free) : Json()}};
}

// The file's words: a number is a process on the GPU, and any other a reason for throttling.
Activity read_activity(const GpuAddress& /*gpu*/) {
  Activity activity;
  std::istringstream words(read_text(setting("TOY_ACTIVITY", "")));
  for (std::string word; words >> word;) {
    const auto process = parse_count(word);
    process ? activity.processes.push_back(*process) : activity.throttling.push_back(word);
  }
  return activity;
}

// Without TOY_BUSY, as where NVML cannot say.
std::optional<Usage> read_usage(const GpuAddress& /*gpu*/) {
  if (std::getenv("TOY_BUSY") == nullptr) return std::nullopt;
  const Ids busy = parse_ids(setting("TOY_BUSY", ""));
  return Usage{{busy.begin(), busy.end()}, std::getenv("TOY_IN_USE") != nullptr};
}

void note_clearing() {
  if (const char* path = std::getenv("TOY_SAMPLES"))
    std::ofstream(path, std::ios::app) << "clear\n";
}

Families usual_toys() {
  return {
      {.schema = {"sizes",
                  "How long?",
                  {&bytes},
                  {&time_taken, &pid, &cpus, &started},
                  {Grid{}.over(bytes, geometric(KiB, MiB, 4))},
                  {},
                  Grid{}.only(bytes, {KiB, MiB})},
       .measure = measure_sizes,
       .footprint = [](const Case& point) { return Footprint{{{"managed", 0}, point[bytes]}}; },
       .pauses_between_samples = std::getenv("TOY_WHOLE_CASES") == nullptr},
      {.schema = {"fates",
                  "What happens?",
                  {&fate},
                  {&time_taken, &rate, &waits},
                  {Grid{}.over(fate, {"fine", "lacking"}).untimed(2)}},
       .measure = meet_fate,
       .revisited =
           [](const Case& point) { return point[fate] != "fickle" && point[fate] != "company"; },
       .companion = [](Channel&) { std::this_thread::sleep_for(std::chrono::seconds(100)); }}};
}

// TOY_MORE names further families like `sizes`. Those that start with "shared" share workers,
// "counted" counts its work, and "described" has a descriptive timing and a revised column.
Families toys() {
  Families families = usual_toys();
  std::istringstream names(setting("TOY_MORE", ""));
  for (std::string name; names >> name;) {
    Family more = families.front();
    more.schema.name = name;
    more.shares_workers = name.starts_with("shared");
    if (name == "counted") {
      more.count_work = count_sizes;
      more.schema.results.insert(more.schema.results.end(), {&counter, &kNotCounted});
    }
    if (name == "described") {
      more.schema.descriptive = {{Grid{}.only(bytes, {KiB}), &time_taken, "It is made up"}};
      more.schema.revisions = {{&time_taken, 2}};
    }
    families.push_back(more);
  }
  return families;
}

}  // namespace
}  // namespace stallmap

int main(int argc, char** argv) {
  using namespace stallmap;
  Suite suite;
  for (const Family& toy : toys()) suite.push_back({toy.schema.name, [toy] { return toy; }});
  return run_app(argc, argv, suite,
                 {probe, monitor, read_activity, read_usage, [] {}, note_clearing,
                  [] { told_of_crowding = true; }, setting("TOY_SYSFS", "/sys"),
                  setting("TOY_PROC", "/proc"), setting("TOY_LOAD", "")});
}
