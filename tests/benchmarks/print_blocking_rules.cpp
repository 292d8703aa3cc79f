// Prints what the `blocking` family would store for every combination of verdicts, so that a test
// can hold the migration of older runs to it.
#include <iostream>

#include "benchmarks/blocking/surprise.hpp"
#include "support/csv.hpp"

int main() {
  using namespace stallmap;
  std::cout << "call,stream,documented,waits_own,waits_legacy,waits_blocking,waits_nonblocking,"
               "waits_for,surprise\n";
  for (const char* call : {"cudaMemcpy", "cudaMemcpyAsync"}) {
    for (const StreamKind stream : kAllStreams) {
      for (std::size_t promise = 0; promise < kDocumentedNames.size(); ++promise) {
        for (unsigned bits = 0; bits < 16; ++bits) {
          const auto held = [&](unsigned index) { return (bits >> index & 1) != 0; };
          const WaitsFor found = waits_for(stream, {held(0), held(1), held(2), held(3)});
          Strings fields = {call, axis::stream.encode(stream), kDocumentedNames[promise]};
          for (unsigned index = 0; index < 4; ++index) {
            fields.emplace_back(held(index) ? "true" : "false");
          }
          fields.push_back(found.words);
          fields.push_back(surprise(call, found.scope, static_cast<Documented>(promise)));
          std::cout << csv_line(fields);
        }
      }
    }
  }
}
