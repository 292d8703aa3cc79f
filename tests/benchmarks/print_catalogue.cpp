// Prints each entry of the catalogue, with what is documented for each pair of memory kinds. The
// tests against the toolkit's headers and docs/calls.md read this.
#include <iostream>

#include "calls/catalogue.hpp"
#include "schema/sweep.hpp"
#include "support/csv.hpp"

int main() {
  using namespace stallmap;
  std::cout << "call,detail,group,src,dst,documented\n";
  for (const Call& call : catalogue()) {
    const Schema schema{.axes = {&axis::src, &axis::dst}, .grids = {call.grid}};
    const auto cases = sweep({&schema}, {}, true);
    for (const PlannedCase& planned : cases.front()) {
      Cells values = planned.point.values;
      const auto promise = static_cast<std::size_t>(call.documented(planned.point));
      std::cout << csv_line({call.name(), call.detail(), call.group, values["src"], values["dst"],
                             kDocumentedNames.at(promise)});
    }
  }
}
