#include "adapters/connectors/file_inputs.hpp"

#include <fmt/core.h>

#include "adapters/connectors/columns/column_source.hpp"
#include "adapters/connectors/file/file_source.hpp"
#include "adapters/formats/arrow/column_encoder.hpp"
#include "adapters/formats/registry.hpp"

namespace whilst {
namespace {

/// As elsewhere, a name that begins with `.` or `_` is no data.
std::vector<std::string> data_files_in(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::follow_directory_symlink),
       end;
       entry != end; ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::optional<ColumnFormat> column_format_of(sql::Declaration& input, const std::string& file) {
  return column_format_named(
      input.settings.text("format").value_or(format_by_extension(file).value_or("")));
}

}  // namespace

std::vector<std::string> files_of_input(sql::Declaration input, const Notify& notify) {
  const std::string& place = input.place->text;
  if (!is_folder(place)) return files_at(*input.place);
  std::vector<std::string> files;
  std::vector<std::string> others;
  for (std::string& file : data_files_in(place)) {
    const bool has_other_format = !column_format_named(format_by_extension(file).value_or("arrow"));
    (column_format_of(input, file) && !has_other_format ? files : others)
        .push_back(std::move(file));
  }
  if (files.empty())
    throw RunError(printable(place) +
                   ": it is a folder with no Parquet or Arrow files; for others, give a glob");
  if (!others.empty()) {
    notify(
        fmt::format("input {}: left out {} of its folder, such as {}; with `format`, those with no "
                    "known extension are read",
                    quote(input.name.text), count_of(others.size(), "file"), printable(others[0])));
  }
  return files;
}

std::unique_ptr<FileInput> make_file_input(sql::Declaration input, SourceContext context) {
  const std::string place = input.place ? input.place->text : std::string(kStandardPlace);
  const bool is_users =
      context.extensions->find<FileReader>(input.settings.text("format").value_or("")) != nullptr;
  if (place != kStandardPlace && !is_users && (is_folder(place) || !is_pipe_place(place))) {
    std::vector<std::string> files = files_of_input(input, context.notify);
    if (const std::optional<ColumnFormat> format = column_format_of(input, files[0]))
      return std::make_unique<ColumnSource>(std::move(input), std::move(context), std::move(files),
                                            *format);
  }
  return std::make_unique<FileSource>(std::move(input), std::move(context));
}

std::unique_ptr<FileInput> open_file_input(sql::Declaration input, SourceContext context) {
  std::unique_ptr<FileInput> files = make_file_input(std::move(input), std::move(context));
  if (auto* text = dynamic_cast<FileSource*>(files.get())) infer_all(std::array{text});
  return files;
}

}  // namespace whilst
