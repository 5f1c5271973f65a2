#include "adapters/formats/csv/csv.hpp"
#include "adapters/formats/format.hpp"
#include "adapters/io/input_file.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::optional<char> read_delimiter(Settings& settings) {
  const Setting* setting = settings.find("delimiter");
  if (setting == nullptr) return std::nullopt;
  const std::string& text = setting->value;
  if (text == "\\t" || same_name(text, "tab")) return '\t';
  // Those that no number or time holds, so that only strings ever need quotes.
  constexpr std::string_view kUsable = ",;|\t ^~#!$%&*/\\_@=?\x01\x1f";
  if (text.size() != 1 || kUsable.find(text[0]) == std::string_view::npos) {
    setting->value_at.fail(
        "`delimiter` must be one character that no number or time holds, such as "
        "',' or ';' or '|' or '\\t'");
  }
  return text[0];
}

FormatReader read_delimited(bool has_tabs, sql::Declaration& declared,
                            std::span<const std::string> files) {
  Settings& settings = declared.settings;
  const std::optional<std::size_t> skip = settings.count("skip");
  CsvOptions options{.delimiter = read_delimiter(settings),
                     .has_decimal_comma = settings.text("decimal_mark") == ",",
                     .header = settings.boolean("header").value_or(true),
                     .may_have_title = skip != 0 && !files.empty(),
                     .is_all_at_hand = !files.empty() && !is_pipe_place(files[0]),
                     .skips_totals = settings.boolean("skip_totals").value_or(false),
                     .unescapes_formulas = settings.boolean("escape_formulas").value_or(true),
                     .skip = skip.value_or(0),
                     .null = settings.text("null"),
                     .names = {}};
  if (has_tabs && !options.delimiter) {
    options.delimiter = '\t';
    options.delimiter_may_differ = options.header && settings.find("format") == nullptr;
  }
  for (const Field& field : declared.columns.value_or(Schema()))
    options.names.push_back(field.name);
  return {.make_parser = [options](
                             TextBuffer& buffer,
                             FieldMap& fields) { return make_csv_parser(buffer, fields, options); },
          .has_header = options.header,
          .is_delimited = true};
}

class CsvWriter : public FormatWriter {
 public:
  CsvWriter(bool has_tabs, Settings& settings)
      : style_{read_delimiter(settings).value_or(has_tabs ? '\t' : ','),
               settings.boolean("header").value_or(true),
               settings.boolean("escape_formulas").value_or(true)} {}

  std::unique_ptr<Encoder> make_encoder(const RecordLayout& layout) override {
    return make_csv_encoder(layout, style_);
  }
  void share_place_with(const FormatWriter& /*first*/) override { style_.header = false; }
  std::optional<char> delimiter() const override { return style_.delimiter; }

 private:
  CsvStyle style_;
};

Format delimited_format(const char* name, std::vector<std::string_view> extensions, bool has_tabs) {
  return {
      name,
      std::move(extensions),
      std::bind_front(read_delimited, has_tabs),
      [=](const FormatWriter::Context& context) {
        return std::make_unique<CsvWriter>(has_tabs, context.settings);
      },
      {"delimiter", "header", "skip", "null", "decimal_mark", "skip_totals", "escape_formulas"}};
}

}  // namespace

Format csv_format() { return delimited_format("csv", {".csv"}, false); }
Format tsv_format() { return delimited_format("tsv", {".tsv", ".tab"}, true); }

}  // namespace whilst
