#include "host/host_speed.hpp"

#include <algorithm>
#include <future>

#include "support/clock.hpp"
#include "support/size.hpp"

namespace stallmap {

double HostSpeed::read_gbps(const Placement& placement) {
  constexpr std::size_t kBytes = 64 * MiB;
  constexpr std::size_t kPiece = 256 * KiB;
  // On a thread of its own, so that the caller stays where it is.
  return std::async(std::launch::async,
                    [&] {
                      move_to(placement);
                      buffer_.resize(kBytes + kPiece, 1);
                      char* staging = &buffer_[kBytes];
                      return gbps(kBytes, time_us([&] {
                                    for (std::size_t at = 0; at < kBytes; at += kPiece) {
                                      std::copy_n(&buffer_[at], kPiece, staging);
                                    }
                                  }));
                    })
      .get();
}

}  // namespace stallmap
