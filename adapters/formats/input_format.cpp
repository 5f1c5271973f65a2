#include "adapters/formats/input_format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/formats/registry.hpp"
#include "adapters/io/transcoder.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::string format_of_files(const sql::Declaration& declared, std::span<const std::string> files) {
  const auto format_of = [](const std::string& file) {
    return format_by_extension(file).value_or("jsonl");
  };
  for (const std::string& file : files) {
    if (format_of(file) == format_of(files[0])) continue;
    declared.place.value_or(declared.name)
        .at.fail(fmt::format("{} and {} seem to differ in format; narrow the glob, or set `format`",
                             printable(files[0]), printable(file)));
  }
  return files.empty() ? "jsonl" : format_of(files[0]);
}

std::optional<std::string> read_encoding(Settings& settings) {
  const Setting* setting = settings.find("encoding");
  if (setting == nullptr || same_name(setting->value, "UTF-8") || same_name(setting->value, "UTF8"))
    return std::nullopt;
  setting->value_at.blame([&] { return make_text_decoder(setting->value); });
  return setting->value;
}

}  // namespace

InputFormat::InputFormat(sql::Declaration& declared, std::span<const std::string> files,
                         const Extensions& extensions)
    : encoding_(read_encoding(declared.settings)) {
  const Formats formats(Formats::Use::reading, extensions);
  const Format& format =
      formats.choose(declared.settings, [&] { return format_of_files(declared, files); });
  name_ = format.name;
  FormatReader::operator=(format.read(declared, files));
  // With no files it reads senders or a recording of them, and the script may be for a file too.
  if (!is_user_code) formats.check_options(format, declared.settings, files.empty());
  if (declared.paths.empty() || make_document_parser) return;
  declared.paths[0].second.at.fail("PATH is for JSON, and this input's format is " + quote(name_));
}

std::unique_ptr<RecordParser> InputFormat::parser_of_copies(TextBuffer& buffer, FieldMap& fields,
                                                            bool are_lines) const {
  // Lines may be read as JSON after all, and the other way round.
  if (make_parser_of_copies) return make_parser_of_copies(buffer, fields);
  sql::Declaration plain;
  return find_built_in_format(are_lines ? "lines" : "jsonl")
      ->read(plain, {})
      .make_parser(buffer, fields);
}

}  // namespace whilst
