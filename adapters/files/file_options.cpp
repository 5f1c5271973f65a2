#include "adapters/files/file_options.hpp"

#include <algorithm>
#include <filesystem>

#include "adapters/files/glob.hpp"
#include "adapters/files/transcoder.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

std::string file_place(const sql::Name& place) {
  if (place.text.empty())
    place.at.fail("a place is a file's name, or - for standard input or output");
  if (is_address(place.text))
    place.at.fail("an address is for `whilst serve`; to replay, give a file with -i or -o");
  return place.text;
}

std::vector<std::string> files_at(const sql::Name& place) {
  const std::string pattern = file_place(place);
  std::error_code ignored;
  if (pattern.find_first_of("*?[") == std::string::npos ||
      std::filesystem::exists(pattern, ignored))
    return {pattern};
  std::vector<std::string> files = glob_matches(pattern);
  std::erase_if(files, [&](const std::string& file) {
    return std::filesystem::exists(file, ignored) &&
           !std::filesystem::is_regular_file(file, ignored);
  });
  if (files.empty()) throw RunError(printable(pattern) + ": no file matches");
  return files;
}

std::optional<std::string> format_by_extension(const std::string& place) {
  const std::string extension = format_extension(place);
  if (extension == ".tab") return "tsv";
  if (extension == ".ndjson") return "jsonl";
  if (extension == ".csv" || extension == ".tsv" || extension == ".jsonl" || extension == ".json")
    return extension.substr(1);
  return std::nullopt;
}

std::optional<std::string> read_format(Settings& settings, std::vector<std::string> built_in,
                                       const std::vector<std::string>& users) {
  const Setting* setting = settings.find("format");
  if (setting == nullptr) return std::nullopt;
  built_in.insert(built_in.end(), users.begin(), users.end());
  return lower_case(built_in[Settings::choose(*setting, built_in)]);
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
