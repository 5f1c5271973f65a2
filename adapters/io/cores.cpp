#include "adapters/io/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <whilst/runtime.hpp>

namespace whilst {
namespace {

/// Version 2 of control groups has both numbers in one file, and version 1 a file for each.
std::optional<std::size_t> quota_of_group(const std::filesystem::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>((quota + period - 1) / period);
}

}  // namespace

std::optional<std::size_t> cpu_quota(const std::filesystem::path& root) {
  std::optional<std::size_t> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is NUMBER:CONTROLLERS:PATH. A container may see only the top of that path.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const std::filesystem::path mount = root / "sys/fs/cgroup" / controllers;
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of_group(mount / group))
        least = std::min(*quota, least.value_or(SIZE_MAX));
      if (group.empty()) break;
    }
  }
  return least;
}

std::size_t usable_cores() {
  cpu_set_t cores{};
  ::sched_getaffinity(0, sizeof cores, &cores);
  const auto count = static_cast<std::size_t>(CPU_COUNT(&cores));
  return std::clamp<std::size_t>(std::min(count, cpu_quota().value_or(count)), 1,
                                 RuntimeOptions::kMaxThreads);
}

}  // namespace whilst
