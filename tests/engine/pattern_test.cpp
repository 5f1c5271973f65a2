#include "engine/expr/pattern.hpp"

#include <gtest/gtest.h>

#include "tests/support/random.hpp"

namespace whilst {
namespace {

/// Where each lies, so that equal text in another place does not pass.
std::vector<std::pair<const char*, std::size_t>> places_of(
    std::span<const re2::StringPiece> groups) {
  std::vector<std::pair<const char*, std::size_t>> places;
  for (const re2::StringPiece group : groups) places.emplace_back(group.data(), group.size());
  return places;
}

TEST(GroupMemo, GivesWhatRe2DoesWhetherOrNotMatchesRepeat) {
  test::Random random(11);
  for (const char* source : {"a(b*?)(b*)", R"((\ba)|(a))", "(a$)|(a)", "(^a)|(a)(b)?", "(a*)(c)?",
                             R"(a(b\b)?(b)?)", "(?m)(a$)|(^a)|(a)", "(.*?) (.*)"}) {
    const Pattern pattern(source);
    GroupMemo memo;
    for (int row = 0; row < 6000; ++row) {
      std::string text(1 + random.index(random.among<std::size_t>({4, 40, 300})), ' ');
      for (char& byte : text) byte = random.among({'a', 'b', 'c', ' ', '\n'});
      const int count = 2 + static_cast<int>(random.below(2));
      std::vector<re2::StringPiece> expected(static_cast<std::size_t>(count));
      std::vector<re2::StringPiece> found(expected.size());
      pattern.compiled().Match(text, 0, text.size(), RE2::UNANCHORED, expected.data(), count);
      memo.find(pattern, text, found);
      ASSERT_EQ(places_of(found), places_of(expected)) << source << " in " << text;
    }
  }
}

}  // namespace
}  // namespace whilst
