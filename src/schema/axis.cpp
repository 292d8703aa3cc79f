#include "schema/axis.hpp"

#include "support/errors.hpp"
#include "support/size.hpp"

namespace stallmap {

std::string AxisInfo::canonical(const std::string& typed) const {
  const std::string refusal = "'" + typed + "' is not a value of " + name + ". ";
  if (!numeric()) {
    // A worker reads the value back from the case's name, where a slash ends it.
    const auto fits_a_name = [](char letter) {
      return letter >= ' ' && letter <= '~' && letter != '/';
    };
    if (choices.empty() && !std::ranges::all_of(typed, fits_a_name)) {
      throw UsageError(refusal + "See `stallmap list FAMILY`.");
    }
    if (choices.empty() || contains(choices, typed)) return typed;
    throw UsageError(refusal + "Valid values: " + join(choices, ", "));
  }
  const bool is_size = unit == "bytes";
  const auto value = is_size ? parse_size(typed) : parse_count(typed);
  if (value && *value >= minimum && *value <= maximum) return std::to_string(*value);
  throw UsageError(refusal + "It takes a whole number of " + unit + " from " +
                   display(std::to_string(minimum)) + " to " + display(std::to_string(maximum)) +
                   (is_size ? ", such as 4096, 28KiB, 1.5MiB or 1GB" : ""));
}

std::string AxisInfo::display(const std::string& value) const {
  return unit == "bytes" && !value.empty() ? format_size(std::stoull(value)) : value;
}

Axis<std::size_t> number_axis(const char* name, const char* description, const char* unit,
                              std::size_t minimum, std::size_t maximum) {
  return {{.name = name,
           .description = description,
           .unit = unit,
           .minimum = minimum,
           .maximum = maximum}};
}

}  // namespace stallmap
