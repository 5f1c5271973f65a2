#pragma once

#include "adapters/job/bindings.hpp"

namespace whilst {

/// An input as a job has bound it: all that it takes to plan the same query without its source.
struct StoredInput {
  std::string name;
  std::vector<std::pair<std::string, Type>> columns;
  std::vector<sql::TimeColumn> time_columns;
  bool has_any_column = false;
  std::string options;
  /// The same for declarations that say the same.
  std::string fingerprint;
  /// Whether it is a file or a pipe that is not being read, since no output uses it.
  bool is_unread = false;

  Schema schema() const;
  InputOptions input_options() const;
  void set_options(const InputOptions& given);

  auto fields() {
    return std::tie(name, columns, time_columns, has_any_column, options, fingerprint, is_unread);
  }
};

/// A script with its imports and flags, as state folders and recordings keep it.
struct StoredScript {
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  std::string name;
  std::string text;
  std::map<std::string, std::string> imports;
  Pairs input_places;
  Pairs output_places;
  /// Each by its owner, which is empty for those of every output.
  std::vector<std::pair<std::string, Pairs::value_type>> options;
  std::vector<std::pair<std::string, Value>> constants;
  bool optimize = true;
  std::vector<StoredInput> inputs;

  static StoredScript of(const sql::Program& program, const Bindings& bindings);

  /// Its paths are then relative to that folder.
  SourceText source(std::filesystem::path folder) const;
  Bindings bindings(Extensions extensions) const;
  bool has_text_of(const sql::Program& program) const;
  /// Null if it has none of that name.
  const StoredInput* input(const std::string& input_name) const;

  auto fields() {
    return std::tie(name, text, imports, input_places, output_places, options, constants, optimize,
                    inputs);
  }
};

/// For StoredInput.
std::string fingerprint_of(const sql::Declaration& input, const sql::Program& program);

}  // namespace whilst
