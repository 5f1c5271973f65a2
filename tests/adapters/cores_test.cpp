#include "adapters/io/cores.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

namespace whilst {
namespace {

std::optional<std::size_t> quota_among(const std::map<std::string, std::string>& files) {
  std::string root = std::filesystem::temp_directory_path() / "whilst-XXXXXX";
  const std::filesystem::path folder = ::mkdtemp(root.data());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text << '\n';
  }
  const std::optional<std::size_t> quota = cpu_quota(folder);
  std::filesystem::remove_all(folder);
  return quota;
}

TEST(CpuQuota, IsTheLeastOfTheGroupsAboveTheProcess) {
  EXPECT_EQ(quota_among({{"proc/self/cgroup", "0::/a/b"},
                         {"sys/fs/cgroup/a/b/cpu.max", "max 100000"},
                         {"sys/fs/cgroup/a/cpu.max", "150000 100000"},
                         {"sys/fs/cgroup/cpu.max", "800000 100000"}}),
            2);
  EXPECT_EQ(quota_among({{"proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1"},
                         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000"},
                         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            3);
  EXPECT_EQ(quota_among({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}),
            std::nullopt);
}

}  // namespace
}  // namespace whilst
