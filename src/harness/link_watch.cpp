#include "harness/link_watch.hpp"

#include <chrono>
#include <string>

namespace stallmap {
namespace {

constexpr int kMostReadings = 40;
constexpr auto kBetweenReadings = std::chrono::milliseconds(250);
// A worker's first second can go on starting CUDA, with the link still idle.
constexpr int kReadingsToBeSure = 8;

int number(const Json& link, const std::string& key) {
  return link.contains(key) && link.at(key).is_number() ? link.at(key).get<int>() : 0;
}

bool at_its_best(const Json& link) {
  const auto falls_short = [&](const std::string& key) {
    return number(link, key) > 0 && number(link, key) < number(link, "max_" + key);
  };
  return !falls_short("generation") && !falls_short("width");
}

void keep_highest(Json& link, const Json& reading) {
  for (const char* key : {"generation", "width"}) {
    if (number(reading, key) > number(link, key)) link[key] = reading.at(key);
  }
}

}  // namespace

bool LinkWatch::wants_reading() const {
  return !at_its_best(best_) && readings_ < kMostReadings &&
         (!since_reading_ || since_reading_->elapsed() >= kBetweenReadings);
}

void LinkWatch::note(const Json& reading) {
  since_reading_.emplace();
  ++readings_;
  keep_highest(best_, reading);
}

void LinkWatch::update(Json& stored) const {
  keep_highest(stored, best_);
  if (at_its_best(stored)) {
    if (stored.contains("degraded")) stored.erase("degraded");
  } else if (readings_ >= kReadingsToBeSure) {
    stored["degraded"] = true;
  }
}

}  // namespace stallmap
