#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include <whilst/expr.hpp>
#include <whilst/options.hpp>

#include "adapters/options/location.hpp"

namespace whilst {

/// An expression over the fields of a record.
struct RecordExpression {
  std::vector<std::string> fields;
  /// Given those fields, in that order.
  std::function<Expr(const Schema&)> bind;
  /// Whether its text could also be the name of one field, as on the command line.
  bool may_be_name = false;
};

/// One option of an input or output. Its value is text, whether a script or a flag gave it.
struct Setting {
  std::string name;
  std::string value;
  Location name_at;
  Location value_at;
  /// For an option that gives a time, or a webhook's body.
  std::optional<RecordExpression> expression{};
  /// Whether it is `arrival()`, which is no expression.
  bool is_arrival = false;
};

/// Reads the options of one input or output. Of two with the same name the later wins. A value that
/// makes no sense throws an error that shows where it was given.
class Settings {
 public:
  template <class T>
  using Choices = std::initializer_list<std::pair<std::string_view, T>>;

  void add(Setting setting) { settings_.push_back(std::move(setting)); }

  const std::vector<Setting>& all() const { return settings_; }
  const Setting* find(std::string_view name);
  /// Unlike `find`, it does not make the name a known option.
  bool has(std::string_view name) const;
  std::optional<std::string> text(std::string_view name);
  std::optional<bool> boolean(std::string_view name);
  std::optional<std::size_t> count(std::string_view name);
  /// A whole number of ticks, or a duration such as 30s.
  std::optional<Length> length(std::string_view name);

  /// More than zero, and with a unit.
  std::optional<Duration> wall_time(std::string_view name);
  /// A number of bytes, such as 4096, 512K or 64MiB. The multiples are of 1024.
  std::optional<std::size_t> bytes(std::string_view name);
  void remove(std::string_view name);

  template <class T>
  std::optional<T> choice(std::string_view name, Choices<T> choices) {
    const Setting* setting = find(name);
    if (setting == nullptr) return std::nullopt;
    std::vector<std::string> words;
    for (const auto& [word, value] : choices) words.emplace_back(word);
    return choices.begin()[choose(*setting, words)].second;
  }

  /// Call last. Throws if an option was given that nobody has asked for.
  void refuse_unknown(std::string_view owner) const;

  /// Which of the words its value is. Throws if it is none.
  static std::size_t choose(const Setting& setting, std::span<const std::string> words);

 private:
  std::vector<Setting> settings_;
  std::vector<std::string> known_;
};

/// Those of every connector, since a script that is served also runs on files and recordings.
void ignore_input_connectors(Settings& settings);
void ignore_output_connectors(Settings& settings);

/// The options that the engine itself acts on.
InputOptions read_input_options(Settings& settings);
OutputOptions read_output_options(Settings& settings, Shape default_shape = Shape::interval);

enum class InputShape : std::uint8_t { interval, point, edge, table };
std::optional<InputShape> read_input_shape(Settings& settings);

}  // namespace whilst
