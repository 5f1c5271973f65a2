#include <gtest/gtest.h>

#include <cmath>
#include <ctime>

#include "engine/text/numbers.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using Status = Parsed::Status;

TEST(Numbers, DecimalTimesAreReadExactly) {
  EXPECT_EQ(parse_scaled("1700000000.123456789", kSecond).value, 1'700'000'000'123'456'789);
  EXPECT_EQ(parse_scaled("-0.5", 60 * kSecond).value, -30 * kSecond);
  EXPECT_EQ(parse_scaled("1.7e9", kSecond).value, 1'700'000'000 * kSecond);
  EXPECT_EQ(parse_scaled("0.1", 1).status, Status::rounded);
  EXPECT_EQ(parse_scaled("1e19", 1).status, Status::too_large);
  EXPECT_EQ(parse_scaled("-1e999999999999", 1).status, Status::too_small);
  for (const char* text : {"", "-", ".", "1e", "1,5", "0x10", "1 2"}) {
    EXPECT_EQ(parse_scaled(text, 1).status, Status::invalid) << text;
  }
}

TEST(Numbers, IntegersReachBothEndsAndNoFurther) {
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(parse_integer("9223372036854775808"), std::nullopt);
  EXPECT_EQ(parse_integer("1e3"), 1000);
  EXPECT_EQ(parse_integer("1.5"), std::nullopt);
}

TEST(Numbers, WhatIsWrittenReadsBack) {
  test::Random random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto word = static_cast<std::int64_t>(random.index(SIZE_MAX)) >> random.index(64);
    ASSERT_EQ(parse_scaled(written(write_scaled, word, kSecond), kSecond).value, word);
    ASSERT_EQ(parse_iso_time(written(write_timestamp, word)).time.value, word);
    const auto real = std::bit_cast<double>(word);
    if (std::isnan(real)) continue;
    ASSERT_EQ(parse_real(written(write_real, real)), real);
  }
}

TEST(Times, AgreeWithTheCLibrary) {
  test::Random random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::time_t seconds = random.below(18'000'000'000) - 9'000'000'000;
    std::tm parts{};
    std::string text(32, '\0');
    text.resize(std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&seconds, &parts)));
    ASSERT_EQ(written(write_timestamp, seconds * kSecond), text);
    ASSERT_EQ(parse_iso_time(text).time.value, seconds * kSecond);
  }
}

TEST(Times, HaveManySpellings) {
  for (const char* text :
       {"1970-01-02", "1970-01-02 00:00", "1970-01-02T01:00:00+01:00", "1970-01-01T18:30-0530",
        "1970-01-01T24:00:00Z", "1970-01-02 00:00:00.000 UTC"}) {
    EXPECT_EQ(parse_iso_time(text).time.value, 86'400 * kSecond) << text;
  }
  for (const char* text : {"2026-02-29", "2026-1-1", "2026-01-01T25:00", "01/02/2026", "2026"}) {
    EXPECT_EQ(parse_iso_time(text).time.status, Status::invalid) << text;
  }
  EXPECT_EQ(parse_iso_time("9998-12-31").time.status, Status::too_large);
  EXPECT_EQ(parse_iso_time("0001-01-01").time.status, Status::too_small);
}

TEST(Times, DurationsAddTheirParts) {
  EXPECT_EQ(parse_duration("1h30m"), 5400 * kSecond);
  EXPECT_EQ(parse_duration("-1.5s"), -1'500'000'000);
  EXPECT_EQ(parse_duration("5"), std::nullopt);
  EXPECT_EQ(parse_duration("200000d"), std::nullopt);
  EXPECT_EQ(format_duration(5400 * kSecond), "90m");
}

TEST(Wording, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string> names = {"host", "rack"};
  EXPECT_EQ(did_you_mean("hots", names), "; did you mean `host`?");
  EXPECT_EQ(did_you_mean("temperature", names), "");
}

TEST(Wording, TextCannotCommandATerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\r\n").find_first_of("\x1b\r\n"), std::string::npos);
  EXPECT_EQ(printable("é日本"), "é日本");
  EXPECT_EQ(display_width("é日本"), 5);
}

}  // namespace
}  // namespace whilst
