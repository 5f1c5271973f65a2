#include "adapters/job/bindings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "adapters/formats/registry.hpp"
#include "adapters/io/descriptor.hpp"
#include "adapters/job/places.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

auto named(const std::string& name) {
  return [&name](const std::string& other) { return same_name(name, other); };
}

std::string name_of(const sql::Declaration& declared) { return declared.name.text; }

void check_bound_once(std::set<std::string>& bound, const std::string& name, const Location& at) {
  if (!bound.insert(lower_case(name)).second)
    at.fail(quote(name) + " has been given a place already");
}

bool is_standard_input(const sql::Declaration& input) {
  return input.place && input.place->text == kStandardPlace;
}

void check_standard_input(std::span<const sql::Declaration> inputs) {
  const auto first = std::ranges::find_if(inputs, is_standard_input);
  for (const sql::Declaration& input : inputs) {
    if (!is_standard_input(input) || &input == &*first) continue;
    input.place->at.fail(
        fmt::format("input {} already reads standard input; a query can use one "
                    "input twice, under two aliases",
                    quote(first->name.text)));
  }
}

/// Those that the script names, and does not list.
void add_message_columns(sql::Declaration& input, const sql::Program& program) {
  if (!input.message_columns.empty()) return;
  for (const auto& [name, type] : sql::kMessageColumns) {
    const Field column{std::string(name), type};
    if (!program.mentions(column.name) ||
        (input.columns && std::ranges::count(*input.columns, name, &Field::name) > 0))
      continue;
    input.message_columns.push_back(column);
    if (input.columns) input.columns->push_back(column);
  }
}

/// Whether the format that a script gives for its own place is unlikely to be the other's.
bool changes_format(const sql::Declaration& input, const sql::Name& other) {
  if (is_topic(input.place)) return !is_address(other.text);
  if (!input.place) return is_address(other.text) && !is_topic(other);
  return is_address(other.text) && !is_address(input.place->text);
}

/// So that a script for a file can be served as it is, and one for a topic tried on a file.
void drop_format(sql::Declaration& input) {
  const std::optional<std::string> format = input.settings.text("format");
  const Format* known = format ? find_built_in_format(*format) : nullptr;
  if (known == nullptr || !known->suits_any_place) input.settings.remove("format");
  input.settings.remove("encoding");
}

/// A script's paths are relative to it.
void resolve_path(sql::Declaration& declared) {
  if (!declared.place || declared.place->text == kStandardPlace || is_address(declared.place->text))
    return;
  declared.place->text = (declared.place->at.folder() / file_place(*declared.place)).string();
}

}  // namespace

std::vector<Setting> Bindings::options_of(const sql::Declaration& declared) const {
  std::vector<Setting> settings;
  for (const Option& option : options) {
    if (same_name(option.owner, declared.name.text)) settings.push_back(option.setting);
  }
  return settings;
}

void Bindings::apply_to_inputs(std::vector<sql::Declaration>& declared,
                               const sql::Program& program) const {
  for (sql::Declaration& input : declared) {
    if (std::ranges::none_of(inputs, named(input.name.text), &Place::name)) resolve_path(input);
  }
  std::set<std::string> bound;
  for (const auto& [name, place] : inputs) {
    check_bound_once(bound, name, place.at);
    auto input = std::ranges::find_if(declared, named(name), name_of);
    if (input == declared.end()) input = declared.insert(input, sql::Declaration{{name, place.at}});
    if (is_topic(input->place)) add_message_columns(*input, program);
    if (changes_format(*input, place)) drop_format(*input);
    input->place = place;
  }
  for (sql::Declaration& input : declared) {
    if (is_topic(input.place)) add_message_columns(input, program);
    for (Setting& setting : options_of(input)) {
      program.read_expression(setting);
      input.settings.add(std::move(setting));
    }
  }
  check_standard_input(declared);
}

void Bindings::give_trial_place(sql::Declaration& output, bool has_others) const {
  output.place.reset();
  if (!has_others || std::ranges::any_of(outputs, named(output.name.text), &Place::name)) return;
  // It shares a place with them, so it cannot have a format of its own.
  for (const char* option : {"format", "header", "delimiter", "escape_formulas"})
    output.settings.remove(option);
}

/// The one that an `-o` with no name is for.
std::string Bindings::usual_output(std::span<const sql::BoundOutput> all) const {
  std::vector<std::string> unplaced;
  for (const sql::BoundOutput& output : all) {
    const std::string& name = output.declaration.name.text;
    if (all.size() == 1 || same_name(name, "result")) return name;
    if (!output.declaration.place && std::ranges::none_of(outputs, named(name), &Place::name))
      unplaced.push_back(name);
  }
  return unplaced.size() == 1 ? unplaced[0] : "result";
}

void Bindings::place_outputs(std::span<sql::BoundOutput> bound,
                             const std::vector<std::string>& names, bool is_trial) const {
  std::set<std::string> placed;
  for (const auto& [given, place] : outputs) {
    if (is_trial && given.empty()) {
      check_bound_once(placed, "", place.at);
      for (sql::BoundOutput& output : bound) {
        if (!placed.contains(lower_case(output.declaration.name.text)))
          output.declaration.place = place;
      }
      continue;
    }
    std::string name = given;
    if (name.empty()) name = usual_output(bound);
    const auto found = std::ranges::find_if(names, named(name));
    if (found == names.end() && given.empty()) {
      place.at.fail(fmt::format("say which output goes there, as in -o {}=FILE; the script has {}",
                                printable(names[0]), quote_list(names, "and")));
    }
    if (found == names.end()) {
      place.at.fail(
          fmt::format("no output {}{}", quote(name), suggest(name, names, "the script has")));
    }
    check_bound_once(placed, name, place.at);
    bound[static_cast<std::size_t>(found - names.begin())].declaration.place = place;
  }
}

void Bindings::apply_to_outputs(std::vector<sql::BoundOutput>& bound,
                                std::span<const sql::Declaration> declared_inputs,
                                bool is_trial) const {
  std::vector<std::string> names;
  for (sql::BoundOutput& output : bound) {
    sql::Declaration& declared = output.declaration;
    names.push_back(declared.name.text);
    if (is_trial) give_trial_place(declared, bound.size() > 1);
    resolve_path(declared);
    for (const Setting& setting : for_every_output) declared.settings.add(setting);
    for (const Setting& setting : options_of(declared)) declared.settings.add(setting);
  }
  place_outputs(bound, names, is_trial);

  std::ranges::transform(declared_inputs, std::inserter(names, names.begin()), name_of);
  for (const auto& [owner, setting] : options) {
    const auto owners = std::ranges::count_if(names, named(owner));
    if (owners > 1)
      setting.name_at.fail(quote(owner) + " is both an input and an output; rename one");
    if (owners == 0) {
      setting.name_at.fail(
          fmt::format("no input or output {}{}", quote(owner), suggest(owner, names, "there is")));
    }
  }
}

}  // namespace whilst
