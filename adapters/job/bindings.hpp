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

  std::vector<Place> inputs;
  std::vector<Place> outputs;
  std::vector<Setting> for_every_output;
  std::vector<Option> options;
  std::vector<sql::Override> constants;
  Extensions extensions;

  /// Adds the inputs that only the command line names.
  void apply_to_inputs(std::vector<sql::Declaration>& declared, const sql::Program& program) const;
  /// Also checks that every option has an owner. In a trial the script's own places do not count,
  /// and one that is given with no name takes all the outputs that have no other.
  void apply_to_outputs(std::vector<sql::BoundOutput>& bound,
                        std::span<const sql::Declaration> declared_inputs, bool is_trial) const;

 private:
  std::string usual_output(std::span<const sql::BoundOutput> all) const;
  void place_outputs(std::span<sql::BoundOutput> bound, const std::vector<std::string>& names,
                     bool is_trial) const;
  void give_trial_place(sql::Declaration& output, bool has_others) const;
  std::vector<Setting> options_of(const sql::Declaration& declared) const;
};

}  // namespace whilst
