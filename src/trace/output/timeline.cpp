#include "trace/output/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <unordered_map>

#include "support/json.hpp"
#include "trace/output/story.hpp"

namespace stallmap::trace {
namespace {

double microseconds(Nanoseconds time) { return static_cast<double>(time) / 1e3; }

/// Passes on the `most` longest finished records, and any that is `needed`.
template <class Record, class Show>
std::size_t show_longest(const std::vector<Record>& records, std::size_t most,
                         const std::vector<bool>& needed, Show show) {
  Nanoseconds shortest = 0;
  if (records.size() > most) {
    std::vector<Nanoseconds> lengths;
    lengths.reserve(records.size());
    for (const Record& record : records) lengths.push_back(record.end - record.start);
    const auto cut = lengths.begin() + static_cast<std::ptrdiff_t>(most);
    std::ranges::nth_element(lengths, cut, std::greater{});
    shortest = *cut + 1;
  }
  std::size_t left_out = 0;
  for (const Record& record : records) {
    if ((!needed.empty() && needed[&record - records.data()]) ||
        (record.end != 0 && record.end - record.start >= shortest)) {
      show(record);
    } else if (record.end != 0) {
      ++left_out;
    }
  }
  return left_out;
}

}  // namespace

class Timeline::ProcessWriter {
 public:
  ProcessWriter(Timeline& timeline, const Process& process, const Symbols& symbols,
                const Period& period)
      : timeline_(timeline), process_(process), period_(period), name_cache_(process, symbols) {
    // Each host's clock starts at its own boot, so the date relates them.
    if (timeline.wall_clocks_.empty()) timeline.first_wall_clock_ = process.wall_clock;
    shift_ =
        microseconds(
            timeline.wall_clocks_.try_emplace(process.host, process.wall_clock).first->second) -
        microseconds(timeline.first_wall_clock_);
    std::string name = fmt::format("{} ({})", process.program, process.pid);
    if (timeline.wall_clocks_.size() > 1) name += " on " + process.host;
    write({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", name}}}});
    if (period.length() > 0) {
      slice(track("ranked period"), period, period.is_chosen ? "window" : "steady state", "phase",
            Json::object());
    }
  }

  void call(const CallRecord& call, const RatedStall* stall) {
    Json details = Json::object();
    if (call.origin != 0) {
      details = {{"place", name_cache_.entry(call).place.site.describe()},
                 {"nvtx_range", process_.text(process_.origin(call.origin).range)}};
    }
    std::string name = name_cache_.entry(call).place.call;
    if (stall != nullptr) {
      name += fmt::format(": {}", stall->cause->name);
      details["evidence"] = name_of(stall->evidence);
      details["waiting_us"] = microseconds(stall->holdup.waiting);
      details["phase"] = name_of(period_.phase_of({call.start, process_.end_of(call)}));
      if (stall->gain) {
        details["gain_us"] = std::round(*stall->gain) / 1e3;
        name += stall->is_worth_curing ? " (worth curing)"
                : stall->is_latent     ? " (gains nothing yet)"
                                       : " (harmless)";
      }
    }
    slice(track(call), {call.start, process_.end_of(call)}, name,
          stall != nullptr ? "stall" : "call", std::move(details));
  }

  void work(const WorkRecord& work) {
    const bool legacy = process_.stream_flags(work.stream) == StreamFlags::kLegacy;
    work_tracks_[&work] = free_lane(
        fmt::format("GPU {} stream {}{}", work.device, work.stream, legacy ? " (legacy)" : ""),
        {work.start, work.end});
    slice(track(work), {work.start, work.end}, name_cache_.name(work), "gpu",
          work.kind == WorkKind::kKernel ? Json::object() : Json{{"bytes", work.name_or_bytes}});
  }

  void managed(const ManagedRecord& record) {
    const std::string name(name_of(record.kind));
    const Interval time{record.start, record.end};
    slice(free_lane("managed memory: " + name, time), time, name, "managed",
          {{"amount", record.amount}});
  }

  /// A viewer ties each end of an arrow to the slice around it, and needs the start to be earlier.
  template <class Target>
  void arrow(const CallRecord& from, const Target& to) {
    const Nanoseconds leaves = from.start + std::min<Nanoseconds>(100, (to.end - from.start) / 3);
    const Interval awaited{std::max(leaves, to.start), to.end};
    const Nanoseconds lands = awaited.start + awaited.length() / 2;
    // Perfetto turns an arrow around if its target began first, so that gets a later slice inside.
    if (to.start <= from.start) slice(track(to), awaited, "awaited", "wait", Json::object());
    Json event{{"ph", "s"},          {"name", "waits for"},
               {"cat", "wait"},      {"id", timeline_.events_},
               {"tid", track(from)}, {"ts", microseconds(leaves)}};
    write(event);
    event.update({{"ph", "f"}, {"bp", "e"}, {"tid", track(to)}, {"ts", microseconds(lands)}});
    write(event);
  }

 private:
  void write(Json event) {
    event["pid"] = timeline_.processes_;
    if (shift_ != 0 && event.contains("ts")) event["ts"] = event["ts"].get<double>() + shift_;
    timeline_.out_ << (timeline_.events_++ == 0 ? "\n" : ",\n") << dump(event);
  }

  void slice(std::size_t track, Interval time, const std::string& name, const char* category,
             Json details) {
    write({{"ph", "X"},
           {"name", name},
           {"cat", category},
           {"tid", track},
           {"ts", microseconds(time.start)},
           {"dur", microseconds(time.length())},
           {"args", std::move(details)}});
  }

  std::size_t track(const std::string& name) {
    // Viewers want thread numbers that are unique in the whole file.
    const auto [found, is_new] = tracks_.try_emplace(name, 1'000'000 + timeline_.events_);
    if (is_new) {
      write({{"ph", "M"},
             {"name", "thread_name"},
             {"tid", found->second},
             {"args", {{"name", name}}}});
    }
    return found->second;
  }
  std::size_t track(const CallRecord& call) { return track(fmt::format("thread {}", call.thread)); }
  std::size_t track(const WorkRecord& work) { return work_tracks_.at(&work); }

  /// A viewer drops slices that overlap in a track, so those go to further lanes. Give them in
  /// order of end.
  std::size_t free_lane(const std::string& name, Interval time) {
    std::vector<Nanoseconds>& ends = lane_ends_[name];
    const auto lane =
        std::ranges::find_if(ends, [&](Nanoseconds end) { return end <= time.start; }) -
        ends.begin();
    if (lane == std::ssize(ends)) ends.push_back(0);
    ends[lane] = time.end;
    return track(lane == 0 ? name : fmt::format("{}, lane {}", name, lane + 1));
  }

  Timeline& timeline_;
  const Process& process_;
  const Period& period_;
  NameCache name_cache_;
  double shift_ = 0;
  std::unordered_map<std::string, std::size_t> tracks_;
  std::unordered_map<std::string, std::vector<Nanoseconds>> lane_ends_;
  std::unordered_map<const WorkRecord*, std::size_t> work_tracks_;
};

Timeline::Timeline(std::ostream& out) : out_(out) { out_ << R"({"traceEvents":[)"; }

void Timeline::add_story(const Findings& findings) {
  if (events_ == 0) return;
  Strings gains;
  for (const Gain& gain : findings.gains) {
    Strings places;
    for (const auto& rows : gain.lines) {
      places.push_back(findings.stalls[rows.front()].place.site.describe());
    }
    gains.push_back(headline_of(gain, findings) + ": " + join(places, ", "));
  }
  const Json story{{"lead", lead_of(findings)}, {"gains", gains}, {"asides", asides_of(findings)}};
  out_ << ",\n"
       << dump({{"ph", "i"},
                {"s", "g"},
                {"name", "findings"},
                {"pid", 1},
                {"tid", 0},
                {"ts", start_},
                {"args", story}});
}

void Timeline::finish() { out_ << "\n]}\n"; }

std::size_t Timeline::add(const Process& process, const Symbols& symbols,
                          const std::vector<RatedStall>& stalls, std::size_t most_others,
                          const Period& period) {
  if (++processes_ == 1) start_ = microseconds(std::max(process.started, period.start));
  ProcessWriter writer(*this, process, symbols, period);
  std::unordered_map<const CallRecord*, const RatedStall*> stalled;
  std::vector<bool> needed_calls(process.calls.size());
  std::vector<bool> needed_work(process.work.size());
  for (const RatedStall& stall : stalls) {
    stalled[stall.call] = &stall;
    needed_calls[stall.call - process.calls.data()] = true;
    if (stall.other != nullptr) needed_calls[stall.other - process.calls.data()] = true;
    if (stall.holdup.main != nullptr) needed_work[stall.holdup.main - process.work.data()] = true;
  }
  std::size_t left_out =
      show_longest(process.calls, most_others, needed_calls, [&](const auto& call) {
        const auto stall = stalled.find(&call);
        writer.call(call, stall == stalled.end() ? nullptr : stall->second);
      });
  left_out += show_longest(process.work, most_others, needed_work,
                           [&](const auto& work) { writer.work(work); });
  left_out += show_longest(process.managed, most_others, {},
                           [&](const auto& record) { writer.managed(record); });
  for (const RatedStall& stall : stalls) {
    if (stall.holdup.main != nullptr) writer.arrow(*stall.call, *stall.holdup.main);
    if (stall.other != nullptr) writer.arrow(*stall.call, *stall.other);
  }
  return left_out;
}

}  // namespace stallmap::trace
