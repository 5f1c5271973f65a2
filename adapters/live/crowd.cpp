#include "adapters/live/crowd.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace whilst::serve {
namespace {

std::size_t descriptors_to_spare(std::size_t places) {
  // For the loops, the state folder, the recording, sorting on disk, and looking up names.
  constexpr std::size_t kForTheServer = 64;
  constexpr std::size_t kForEachPlace = 8;
  constexpr std::size_t kLeastSpared = 8;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const std::size_t kept = kForTheServer + kForEachPlace * places;
  return std::max<std::size_t>(files.rlim_cur, kept + kLeastSpared) - kept;
}

}  // namespace

Crowd::Crowd(std::size_t places) : limit(descriptors_to_spare(places)) {}

}  // namespace whilst::serve
