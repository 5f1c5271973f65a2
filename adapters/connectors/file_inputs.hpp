#pragma once

#include "adapters/connectors/file/file_input.hpp"

namespace whilst {

/// As `files_at`, but a folder stands for the files of columns below it.
std::vector<std::string> files_of_input(sql::Declaration input, const Notify& notify);

/// A ColumnSource for Parquet or Arrow, and otherwise a FileSource, which has yet to infer its
/// columns.
std::unique_ptr<FileInput> make_file_input(sql::Declaration input, SourceContext context);
/// The same, ready to be added to a query.
std::unique_ptr<FileInput> open_file_input(sql::Declaration input, SourceContext context);

}  // namespace whilst
