#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "adapters/sql/script.hpp"

namespace whilst {

/// What the command line says of a script's inputs and outputs. It wins over the script.
struct Bindings {
  struct Place {
    /// Empty for an output that is the only one, or `result`.
    std::string name;
    sql::Name place;
  };
  struct Option {
    std::string owner;
    Setting setting;
  };

  /// What the script's own paths are relative to.
  std::filesystem::path script_folder;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  std::vector<Setting> for_every_output;
  std::vector<Option> options;
  std::vector<sql::Override> constants;

  /// Adds the inputs that only the command line names.
  void apply_to_inputs(std::vector<sql::Declaration>& declared) const;
  /// Also checks that every option has an owner.
  void apply_to_outputs(std::vector<sql::BoundOutput>& bound,
                        const std::vector<std::string>& input_names) const;

 private:
  void resolve_path(sql::Declaration& declared) const;
  void add_options(sql::Declaration& declared) const;
};

}  // namespace whilst
