#include "adapters/files/file_options.hpp"

#include <filesystem>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::string extension_of(const std::string& place) {
  return lower_case(std::filesystem::path(place).extension().string());
}

}  // namespace

std::string file_place(const sql::Name& place) {
  if (place.text.empty())
    place.at.fail("a place is a file's name, or - for standard input or output");
  if (place.text.find("://") != std::string::npos)
    place.at.fail("a place must be a file or a pipe");
  if (const std::string extension = extension_of(place.text);
      extension == ".gz" || extension == ".zst") {
    place.at.fail("compressed files are not supported; use a pipe, such as one from `zcat`");
  }
  return place.text;
}

std::optional<TextFormat> format_by_extension(const std::string& place) {
  const std::string extension = extension_of(place);
  if (extension == ".csv") return TextFormat::csv;
  if (extension == ".tsv" || extension == ".tab") return TextFormat::tsv;
  if (extension == ".jsonl" || extension == ".ndjson") return TextFormat::jsonl;
  return std::nullopt;
}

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

void refuse_csv_options(Settings& settings, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const Setting* setting = settings.find(name)) {
      setting->name_at.fail(quote(name) + " is for delimited text; set `format` to 'csv' as well");
    }
  }
}

}  // namespace whilst
