// Random outputs over files with bad values, together and one at a time.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/model/random_query.hpp"

namespace whilst::model {
namespace {

class Independence : public testing::TestWithParam<int> {
 protected:
  Independence() { std::filesystem::create_directories(folder_); }
  ~Independence() override { std::filesystem::remove_all(folder_); }

  /// One value in ten of `k` and of `x` is no number.
  void write_inputs(test::Random& random) {
    for (std::size_t input = 0; input < kInputs; ++input) {
      std::ofstream file(folder_ / fmt::format("i{}.csv", input));
      file << "start,end,k,s,x,n\n";
      for (int i = 0; i < 30; ++i) {
        const Time start = random.below(60);
        const auto value = [&] {
          return random.one_in(10) ? "oops" : std::to_string(random.below(4));
        };
        file << start << ',' << start + 1 + random.below(9) << ',' << value() << ','
             << random.among({"a", "b"}) << ',' << value() << ',' << random.below(6) << '\n';
      }
    }
  }

  /// The text of each output.
  std::vector<std::string> run(std::span<const std::string> queries, Stats& stats) const {
    std::string script;
    for (std::size_t i = 0; i < kInputs; ++i) {
      script += fmt::format(
          "CREATE INPUT i{0} (k INT, s STRING, x DOUBLE, n INT) FROM '{1}/i{0}.csv' WITH (on_error "
          "= skip);\n",
          i, folder_.string());
    }
    for (std::size_t i = 0; i < queries.size(); ++i)
      script += fmt::format("CREATE OUTPUT o{0} TO '{1}/o{0}.csv' WITH (sorted = true) AS {2};\n",
                            i, folder_.string(), queries[i]);
    stats = run_script(script, {.extensions = user_code()});
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < queries.size(); ++i) {
      std::ostringstream text;
      text << std::ifstream(folder_ / fmt::format("o{}.csv", i)).rdbuf();
      texts.push_back(text.str());
    }
    return texts;
  }

 private:
  std::filesystem::path folder_ = std::filesystem::path(testing::TempDir()) /
                                  fmt::format("whilst-independence-{}-{}", ::getpid(), GetParam());
};

TEST_P(Independence, AnOutputGivesWhatItDoesAlone) {
  constexpr int kScripts = 40;
  int with_other_losses = 0;
  for (int seed = GetParam() * kScripts; seed < (GetParam() + 1) * kScripts && !HasFailure();
       ++seed) {
    test::Random random(static_cast<std::uint64_t>(seed));
    write_inputs(random);
    std::vector<std::string> queries;
    for (RandomQuery query; queries.size() < 3;) {
      // Some share all but their last step.
      if (queries.empty() || random.one_in(2)) query = random_query(random, seed % 3);
      if (query.has_group_apply) query = random_query(random, 0);
      queries.push_back(
          fmt::format("SELECT {} FROM {}", random.among({"n", "k, n", "s, x", "*"}), query.sql));
    }
    Stats together;
    const std::vector<std::string> texts = run(queries, together);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      Stats alone;
      EXPECT_EQ(run({&queries[i], 1}, alone)[0], texts[i]) << "seed " << seed << ": " << queries[i];
      for (const InputStats& input : alone.inputs) {
        const std::uint64_t bad =
            std::ranges::find(together.inputs, input.name, &InputStats::name)->bad;
        EXPECT_LE(bad, 30) << "a record is counted twice";
        with_other_losses += input.bad < bad ? 1 : 0;
      }
    }
  }
  EXPECT_GT(with_other_losses, kScripts / 4)
      << "the outputs lose the same records, which shows nothing";
}

INSTANTIATE_TEST_SUITE_P(Seeds, Independence, testing::Range(0, 2));

}  // namespace
}  // namespace whilst::model
