#include "adapters/connectors/file_inputs.hpp"

#include "adapters/connectors/columns/column_source.hpp"
#include "adapters/connectors/file/file_source.hpp"
#include "adapters/formats/arrow/column_encoder.hpp"
#include "adapters/formats/registry.hpp"

namespace whilst {
namespace {

/// At any depth, by their extensions. As elsewhere, a name that begins with `.` or `_` is no data.
std::vector<std::string> column_files_in(const std::string& folder) {
  std::vector<std::string> files;
  for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() &&
               column_format_named(format_by_extension(name).value_or(""))) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  if (files.empty())
    throw RunError(printable(folder) +
                   ": it is a folder with no Parquet or Arrow files; for others, give a glob");
  return files;
}

}  // namespace

std::unique_ptr<FileInput> make_file_input(sql::Declaration input, SourceContext context) {
  std::error_code unknown;
  const std::string place = input.place ? input.place->text : std::string(kStandardPlace);
  const bool is_folder = std::filesystem::is_directory(place, unknown);
  if (place != kStandardPlace && (is_folder || !is_pipe_place(place))) {
    std::vector<std::string> files =
        is_folder ? column_files_in(input.place->text) : files_at(*input.place);
    const std::string name =
        input.settings.text("format").value_or(format_by_extension(files[0]).value_or(""));
    if (const auto format = column_format_named(name);
        format && context.extensions->find<FileReader>(name) == nullptr)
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
