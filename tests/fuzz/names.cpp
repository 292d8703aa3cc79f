// The input is a symbol, as a record file or a binary may give it.
#include "fuzz.hpp"
#include "trace/model/place.hpp"
#include "trace/readers/printable.hpp"

void stallmap::fuzz(std::string_view input) {
  using namespace trace;
  const std::string symbol(input);
  require(public_name(public_name(symbol)) == public_name(symbol), "a public name stays as it is");
  const CallKind kind = call_kind(symbol);
  require(kind == CallKind::kOther || symbol.starts_with("cu"), "only CUDA's calls have a kind");

  const std::string name = demangle_trusted(symbol);
  require(kernel_matches(symbol, name, symbol) && kernel_matches(symbol, name, name),
          "a kernel is found by either spelling");
  require(short_name(name).size() <= name.size(), "a short name is no longer");
  require(kernel_label(name).starts_with(short_name(name)), "a label starts with the short name");
  require(short_name(name).empty() == symbol.empty(), "a symbol keeps some name");

  const std::string shown = printable(name);
  require(printable(shown) == shown, "printable text stays as it is");
}
