// A pipe may deliver its text in pieces of any size, and the records must not depend on them.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "adapters/formats/record_parser.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using testing::ElementsAre;
using Records = std::vector<std::string>;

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
  const auto parser = format == TextFormat::csv ? make_csv_parser(buffer, fields, {})
                                                : make_jsonl_parser(buffer, fields);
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

TEST(Parsers, AgreeWithThemselvesOnRandomText) {
  test::Random random(1);
  for (int i = 0; i < 300; ++i) {
    std::string csv = "a,b\n";
    std::string jsonl;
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
