// A pipe may deliver its text in pieces of any size, and the records must not depend on them.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "adapters/formats/csv/csv.hpp"
#include "adapters/formats/json/json_parsers.hpp"
#include "adapters/formats/records/record_parser.hpp"
#include "engine/text/digits.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using testing::ElementsAre;
using Records = std::vector<std::string>;

enum class TextFormat : std::uint8_t { csv, jsonl, json, nested };

/// `nested` has rows at $.a[*].b[*], with fields of both their parents.
std::unique_ptr<RecordParser> parser_of(TextFormat format, TextBuffer& buffer, FieldMap& fields) {
  if (format == TextFormat::csv) return make_csv_parser(buffer, fields, {});
  if (format == TextFormat::jsonl) return make_jsonl_parser(buffer, fields, {});
  if (format == TextFormat::json) return make_json_parser(buffer, fields, {});
  JsonLayout layout(parse_json_path("$.a[*].b[*]"));
  layout.add_column("top", parse_json_path("$.id"));
  layout.add_column("parent", parse_json_path("$.a[*].tags[1]"));
  return make_json_parser(buffer, fields, {layout, true});
}

std::string describe(const TextRecord& record) {
  std::string text = fmt::format("{}:", record.line);
  if (!record.problem.empty()) return text + " bad";
  for (const Cell& cell : record.cells) {
    if (cell.kind != Cell::Kind::missing)
      text += cell.is_null() ? " null" : fmt::format(" <{}>", cell.text);
  }
  return text;
}

Records parse(TextFormat format, std::string_view text, std::size_t piece) {
  TextBuffer buffer;
  FieldMap fields(true);
  const auto parser = parser_of(format, buffer, fields);
  Records records;
  for (TextRecord record; !buffer.ended();) {
    const std::span<char> room = buffer.prepare();
    const std::size_t count = text.copy(room.data(), std::min(piece, room.size()));
    text.remove_prefix(count);
    count == 0 ? buffer.end() : buffer.commit(count);
    while (parser->next(record)) records.push_back(describe(record));
  }
  return records;
}

Records parse_in_any_pieces(TextFormat format, std::string_view text) {
  Records whole = parse(format, text, SIZE_MAX);
  for (const std::size_t piece : {1U, 2U, 3U, 7U}) {
    EXPECT_EQ(parse(format, text, piece), whole) << piece << " at a time: " << text;
  }
  return whole;
}

TEST(CsvParser, ReadsQuotesLineEndsAndNulls) {
  EXPECT_THAT(parse_in_any_pieces(TextFormat::csv,
                                  "\xEF\xBB\xBF"
                                  "a;b\r\n\"x;\"\"y\"\"\";\r\n;\r\n\"two\nlines\";\"\"\rlast;row"),
              ElementsAre("2: <x;\"y\"> null", "4: <two\nlines> <>", "6: <last> <row>"));
}

TEST(CsvParser, AStrayQuoteCostsOneRow) {
  EXPECT_THAT(parse_in_any_pieces(TextFormat::csv, "a,b\n1,\"x\n2,y\n3,\"z\"\n"),
              ElementsAre("2: bad", "3: <2> <y>", "4: <3> <z>"));
}

TEST(JsonlParser, ReadsEscapesAndGoesOnAfterABadLine) {
  EXPECT_THAT(parse_in_any_pieces(TextFormat::jsonl, R"({"a":"\u00e9\n","b":null}

{"a":
{"a":1,"a":2.50,"b":[1,{"c":"]"}]})"),
              ElementsAre("1: <é\n> null", "3: bad", R"(4: <2.50> <[1,{"c":"]"}]>)"));
}

TEST(JsonlParser, ALineReadsTheSameAfterOneWithTheSameKeys) {
  const std::vector<std::string> values = {"0",
                                           "7",
                                           "007",
                                           "-3",
                                           "1.5",
                                           "1e3",
                                           "1.",
                                           "12345678",
                                           "1234567890123456",
                                           "12x",
                                           "1 2",
                                           "9223372036854775807",
                                           "9223372036854775808",
                                           "99999999999999999999999",
                                           "null",
                                           "true",
                                           "nul",
                                           "",
                                           " 5",
                                           "5 ",
                                           R"("")",
                                           R"("a,}")",
                                           R"("a\"b")",
                                           R"("é")",
                                           "\"\xFF\"",
                                           "\"\t\"",
                                           R"("open)",
                                           R"("x"y)",
                                           "[1,2]",
                                           R"({"a":1})",
                                           "1}",
                                           "1,"};
  for (const std::string& first : values) {
    for (const std::string& second : values) {
      const std::string line = fmt::format(R"({{"a":{}, "b": {}}})", first, second);
      const auto after = [&](const std::string& before) {
        return parse(TextFormat::jsonl, fmt::format("{}\n{}", before, line), SIZE_MAX).at(1);
      };
      EXPECT_EQ(after(R"({"a":1,"b":2})"), after(R"({"z":0,"a":1,"b":2})")) << line;
    }
  }
}

TEST(Digits, AreReadAtEveryLength) {
  const std::string all = "9182736450918273645";
  for (std::size_t count = 0; count <= all.size(); ++count) {
    for (const char next : {'/', ':', '\0', '\xB5', '\xFF'}) {
      const Digits digits = read_digits((all.substr(0, count) + next + "1234567").c_str());
      EXPECT_EQ(digits.count, count);
      EXPECT_EQ(digits.value, std::stoull('0' + all.substr(0, count)));
    }
  }
}

TEST(JsonParser, ReadsTheElementsOfArraysAndLoneDocuments) {
  EXPECT_THAT(parse_in_any_pieces(TextFormat::json,
                                  "[{\"a\":\n\"]\\\"\"},\n{\"a\":tru}, 7]\n{\"a\":[]} 12"),
              ElementsAre("1: <]\">", "3: bad", "3: <7>", "4: <[]>", "4: <12>"));
}

TEST(JsonParser, FindsParentsFieldsBeforeAndAfterTheRows) {
  EXPECT_THAT(parse_in_any_pieces(TextFormat::nested, R"({"skip": ["}\\", {"b": [0]}], "a": [
      {"b": [{"x": 1}, {"x": 2}], "tags": ["p", "q"]}, null, {"b": null},
      {"b": [{"x": 3}]}], "id": 9} [{"a": [{"tags": [0, true], "\u0062": [{"x": 4}]}]}])"),
              ElementsAre("2: <1> <9> <q>", "2: <2> <9> <q>", "3: <3> <9>", "3: <4> <true>"));
}

TEST(JsonParser, RefusesWhatIsBrokenBetweenTheRows) {
  for (const char* text : {"[{}", "[{},]", "[{} {}]", "[{}]]", "{\"a\":", "\"open", "x"}) {
    for (const std::size_t piece : {1U, 100U}) {
      EXPECT_THAT([&] { parse(TextFormat::json, text, piece); },
                  test::throws<RunError>("not valid JSON"))
          << text;
    }
  }
}

TEST(JsonParser, HoldsOnlyOneRowOfALargeArray) {
  TextBuffer buffer;
  FieldMap fields(true);
  const auto parser = parser_of(TextFormat::json, buffer, fields);
  TextRecord record;
  for (int i = 0; i < 1000; ++i) {
    const std::string_view text = i == 0 ? R"([{"a":1})" : R"(, {"a":1})";
    buffer.commit(text.copy(buffer.prepare().data(), text.size()));
    ASSERT_TRUE(parser->next(record));
    ASSERT_EQ(buffer.unread(), "");
  }
}

TEST(Parsers, AgreeWithThemselvesOnRandomText) {
  test::Random random(1);
  for (int i = 0; i < 300; ++i) {
    std::string csv = "a,b\n";
    std::string jsonl = "{}\n";
    for (int part = 0; part < 30; ++part) {
      csv += random.among({",", ",", "\"", "\n", "\r\n", "\r", "x", "12", " "});
      jsonl += random.among({"{\"a\":", "{\"a\":1}\n", "}", "\n", "\"", "\\", "1", "[", ",\"b\":"});
    }
    parse_in_any_pieces(TextFormat::csv, csv);
    parse_in_any_pieces(TextFormat::jsonl, jsonl);
  }
}

TEST(Parsers, RefuseAnEndlessRecord) {
  const std::string endless = "a,b\n" + std::string(RecordParser::kMaxRecordBytes + 1, 'x');
  for (const TextFormat format : {TextFormat::csv, TextFormat::jsonl}) {
    EXPECT_THAT([&] { parse(format, endless, SIZE_MAX); }, test::throws<RunError>("16 MiB"));
  }
}

}  // namespace
}  // namespace whilst
