#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const target =
      std::getenv("WHILST_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  whilst::test::fuzz(target == nullptr ? "sql" : target,
                     {reinterpret_cast<const char*>(data), size});
  return 0;
}
