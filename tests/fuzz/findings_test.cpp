#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/fuzz/targets.hpp"

namespace whilst::test {
namespace {

/// Each file in findings/ once showed a fault. Its name begins with its target's.
TEST(Fuzzers, FindNothingWhereTheyOnceDid) {
  std::size_t count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(WHILST_SOURCE_DIR "/tests/fuzz/findings")) {
    const std::string name = entry.path().filename().string();
    std::ostringstream bytes;
    bytes << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    EXPECT_NO_THROW(fuzz(name.substr(0, name.find('-')), bytes.str())) << name;
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace

}  // namespace whilst::test
