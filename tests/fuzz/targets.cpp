#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ranges>
#include <whilst/whilst.hpp>

#include "adapters/formats/csv/csv.hpp"
#include "adapters/formats/inference.hpp"
#include "adapters/formats/json/json_parsers.hpp"
#include "adapters/formats/otlp/otlp.hpp"
#include "adapters/formats/prometheus/remote_write.hpp"
#include "adapters/formats/prometheus/sample.hpp"
#include "adapters/formats/registry.hpp"
#include "engine/text/times.hpp"
#include "engine/text/utf8_mender.hpp"
#include "engine/text/wording.hpp"

namespace whilst::test {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

void fuzz_sql(std::string_view script) {
  // It would open whatever file it was told to.
  if (lower_case(script).find("import") != std::string::npos) return;
  std::string inputs;
  for (const char* name : {"a", "b", "l", "r"}) {
    inputs += fmt::format(
        "CREATE INPUT IF NOT EXISTS {} (k STRING, v INT, x DOUBLE, d DECIMAL(9, 2), j JSON, t "
        "TIMESTAMP);",
        name);
  }
  try {
    require(!compile(std::string(script) + "\n;" + inputs).plan().explain().empty(),
            "a plan has no text");
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no message");
  }
}

using MakeParser = std::function<std::unique_ptr<RecordParser>(TextBuffer&, FieldMap&)>;

/// All that was read, as text. Types are inferred on the way.
std::string records_in(std::string_view bytes, std::size_t piece, const MakeParser& make_parser) {
  Settings settings;
  Inference inference(TimeOptions::read(settings), nullptr, true);
  TextBuffer buffer;
  const auto parser = make_parser(buffer, inference.fields());
  std::string all;
  try {
    for (TextRecord record; !buffer.ended();) {
      const std::span<char> room = buffer.prepare();
      const std::size_t count = bytes.copy(room.data(), std::min(piece, room.size()));
      bytes.remove_prefix(count);
      count == 0 ? buffer.end() : buffer.commit(count);
      while (parser->next(record)) {
        inference.see(record);
        all += fmt::format("\n{} {}", record.line, record.problem);
        for (const Cell& cell : record.problem.empty() ? record.cells : std::vector<Cell>())
          all.append(1, '|').append(cell.text);
      }
    }
  } catch (const RunError&) {
    return all + "\nrefused";
  }
  inference.finish(parser->header());
  return all + std::to_string(inference.columns().size());
}

void fuzz_records(std::string_view bytes, const MakeParser& make_parser) {
  require(records_in(bytes, SIZE_MAX, make_parser) ==
              records_in(bytes, 1 + bytes.size() % 7 + bytes.size() / 32, make_parser),
          "the records depend on how the bytes arrive");
}

void fuzz_csv(std::string_view bytes) {
  CsvOptions options;
  options.header = bytes.size() % 3 != 0;
  options.is_all_at_hand = bytes.size() % 2 == 0;
  options.skip = bytes.size() % 5 == 0 ? 1 : 0;
  fuzz_records(bytes, [&](TextBuffer& buffer, FieldMap& fields) {
    return make_csv_parser(buffer, fields, options);
  });
}

void fuzz_json(std::string_view bytes) {
  JsonOptions options{JsonLayout(parse_json_path("$.shops[*].stock.*")), true};
  options.layout.add_column("shop", parse_json_path("$.shops[*].name"));
  options.layout.add_column("first", parse_json_path("$.shops[*].stock.*[0].name"));
  for (const JsonOptions& each : {options, JsonOptions()}) {
    for (const auto make : {make_json_parser, make_jsonl_parser}) {
      fuzz_records(
          bytes, [&](TextBuffer& buffer, FieldMap& fields) { return make(buffer, fields, each); });
    }
  }
}

MakeParser parser_for(const char* format) {
  sql::Declaration declared;
  return find_built_in_format(format)->read(declared, {}).make_parser;
}

void fuzz_lines(std::string_view bytes) {
  for (const char* format : {"logfmt", "nginx", "journald", "influx", "prometheus"})
    fuzz_records(bytes, parser_for(format));
}

void fuzz_otlp_json(std::string_view bytes) { fuzz_records(bytes, parser_for("otlp")); }

/// A message is refused, or else each of its lines is one that its format can take apart.
void fuzz_protobuf(std::string_view bytes) {
  const auto check = [](const std::function<Translation()>& translate, auto is_sound) {
    Utf8Mender mender;
    try {
      const Translation message = translate();
      for (const auto line : std::views::split(mender.mend(message.lines, true), '\n'))
        require(line.empty() || is_sound(std::string_view(line.begin(), line.end())),
                "a line is malformed");
    } catch (const RunError& error) {
      require(*error.what() != '\0', "an error has no message");
    }
  };
  check([&] { return prometheus::translate_write_request(bytes); },
        [](std::string_view line) {
          return !prometheus::Sample().parse(line).starts_with("expected");
        });
  for (const otlp::Signal signal :
       {otlp::Signal::traces, otlp::Signal::logs, otlp::Signal::metrics}) {
    const auto translate = [&] {
      Translation out;
      otlp::translate_protobuf(bytes, signal, 1, out);
      return out;
    };
    check(translate, [](std::string_view line) { return nlohmann::json::accept(line); });
  }
}

void fuzz_time(std::string_view text, const CellReader& reader) {
  const Cell cell{Cell::Kind::text, text};
  for (const TimeKind kind : {TimeKind::calendar, TimeKind::ticks}) {
    require(reader.time(cell, kind).has_value() || !reader.why_no_time(cell, kind).empty(),
            "a time is refused with no reason");
  }
  if (const Parsed time = reader.time(cell, TimeKind::calendar); time.has_value()) {
    require(parse_iso_time(written(write_timestamp, time.value)).time.value == time.value,
            "a time does not read back");
  }
  if (const Parsed length = reader.length(cell, TimeKind::calendar);
      length.has_value() && length.value != INT64_MIN) {
    require(parse_duration(format_duration(length.value)) == length.value,
            "a length does not read back");
  }
  CellValue value;
  for (const Type type :
       {Type::integer, Type::real, Type::duration, Type::uuid, decimal_type(38, 5)}) {
    require(reader.read(cell, type, value) || !reader.why_not(cell, type).empty(),
            "a value is refused with no reason");
  }
}

CellReader reader_with(std::initializer_list<std::pair<const char*, const char*>> options) {
  Settings settings;
  for (const auto& [name, value] : options) settings.add({name, value, {}, {}});
  return CellReader(settings);
}

void fuzz_times(std::string_view text) {
  static const std::array readers = {
      reader_with({}), reader_with({{"unit", "excel"}, {"date_order", "dmy"}}),
      reader_with({{"time_zone", "Australia/Lord_Howe"}, {"unit", "d"}, {"decimal_mark", ","}}),
      reader_with({{"time_zone", "America/New_York"}, {"time_format", "%d/%m/%Y %H:%M:%S.%f"}})};
  for (const CellReader& reader : readers) fuzz_time(text, reader.at({}));
}

}  // namespace

void fuzz(std::string_view target, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> targets = {
      {"sql", fuzz_sql},          {"csv", fuzz_csv},     {"json", fuzz_json},
      {"times", fuzz_times},      {"lines", fuzz_lines}, {"otlp", fuzz_otlp_json},
      {"protobuf", fuzz_protobuf}};
  targets.at(target)(bytes);
}

}  // namespace whilst::test
