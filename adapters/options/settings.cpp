#include "adapters/options/settings.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// The setting's value as `parse` reads it, if there is such a setting.
template <class Parse>
auto parsed(const Setting* setting, std::string_view expected, Parse parse) {
  decltype(parse("")) value;
  if (setting == nullptr) return value;
  value = parse(trim(setting->value));
  if (value) return value;
  setting->value_at.fail(
      fmt::format("{} must be {}, not {}", quote(setting->name), expected, quote(setting->value)));
}

}  // namespace

const Setting* Settings::find(std::string_view name) {
  if (std::ranges::count(known_, lower_case(name)) == 0) known_.push_back(lower_case(name));
  for (const Setting& setting : std::views::reverse(settings_)) {
    if (same_name(setting.name, name)) return &setting;
  }
  return nullptr;
}

bool Settings::has(std::string_view name) const {
  return std::ranges::any_of(settings_,
                             [&](const Setting& own) { return same_name(own.name, name); });
}

std::optional<std::string> Settings::text(std::string_view name) {
  const Setting* setting = find(name);
  return setting == nullptr ? std::nullopt : std::optional(setting->value);
}

std::optional<bool> Settings::boolean(std::string_view name) {
  return parsed(find(name), "true or false", parse_boolean);
}

std::optional<std::size_t> Settings::count(std::string_view name) {
  return parsed(find(name), "a whole number from 0 up", [](std::string_view text) {
    const std::optional<std::int64_t> number = parse_integer(text);
    return number && *number >= 0 ? std::optional(static_cast<std::size_t>(*number)) : std::nullopt;
  });
}

std::optional<Length> Settings::length(std::string_view name) {
  return parsed(find(name), "a duration such as 30s, or a whole number of ticks",
                [](std::string_view text) -> std::optional<Length> {
                  if (const auto ticks = parse_integer(text)) return *ticks;
                  if (const auto nanoseconds = parse_duration(text)) return Duration(*nanoseconds);
                  return std::nullopt;
                });
}

std::optional<Duration> Settings::wall_time(std::string_view name) {
  return parsed(find(name), "a length of time with its unit, such as 30s",
                [](std::string_view text) {
                  const std::int64_t length = parse_duration(text).value_or(0);
                  return length > 0 ? std::optional(Duration(length)) : std::nullopt;
                });
}

std::optional<std::size_t> Settings::bytes(std::string_view name) {
  return parsed(
      find(name), "a size such as '512K' or '64M'",
      [](std::string_view text) -> std::optional<std::size_t> {
        static const RE2 size(R"((?i)([1-9]\d{0,8}) ?(?:([kmg])i?)?b?)");
        std::size_t count = 0;
        std::string unit;
        if (!RE2::FullMatch(std::string(text), size, &count, &unit)) return std::nullopt;
        return unit.empty() ? count : count << 10 * std::string_view(" kmg").find(lower_case(unit));
      });
}

void Settings::remove(std::string_view name) {
  std::erase_if(settings_, [&](const Setting& setting) { return same_name(setting.name, name); });
}

std::size_t Settings::choose(const Setting& setting, std::span<const std::string> words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (same_name(words[i], setting.value)) return i;
  }
  setting.value_at.fail(fmt::format("{} must be {}, not {}", quote(setting.name),
                                    quote_list(words, "or"), quote(setting.value)));
}

void Settings::refuse_unknown(std::string_view owner) const {
  for (const Setting& setting : settings_) {
    if (std::ranges::count(known_, lower_case(setting.name)) > 0) continue;
    setting.name_at.fail(fmt::format("{} has no option {}{}", owner, quote(setting.name),
                                     suggest(setting.name, known_, "the options are")));
  }
}

InputOptions read_input_options(Settings& settings) {
  InputOptions options;
  options.advance = settings.choice<Advance>("advance", {{"manual", Advance::manual},
                                                         {"increasing", Advance::increasing},
                                                         {"strict", Advance::strict},
                                                         {"clock", Advance::clock}});
  options.delay = settings.length("delay");
  options.idle = settings.wall_time("idle");
  options.progress = settings.choice<Progress>(
      "progress", {{"shared", Progress::shared}, {"per_producer", Progress::per_producer}});
  for (const char* name : {"time", "start"}) {
    if (const Setting* time = settings.find(name)) options.arrival |= time->is_arrival;
  }
  options.late = settings.choice<Late>("late", {{"fail", Late::fail},
                                                {"drop", Late::drop},
                                                {"adjust", Late::adjust},
                                                {"admit", Late::admit}});
  options.empty = settings.choice<Empty>("empty", {{"point", Empty::point}, {"drop", Empty::drop}})
                      .value_or(options.empty);
  options.on_error =
      settings.choice<OnError>("on_error", {{"fail", OnError::fail}, {"skip", OnError::skip}});
  return options;
}

OutputOptions read_output_options(Settings& settings, Shape default_shape) {
  const auto shape = settings.choice<Shape>(
      "shape", {{"interval", Shape::interval}, {"edge", Shape::edge}, {"point", Shape::point}});
  return {shape.value_or(default_shape), settings.boolean("sorted").value_or(false)};
}

std::optional<InputShape> read_input_shape(Settings& settings) {
  return settings.choice<InputShape>("shape", {{"interval", InputShape::interval},
                                               {"point", InputShape::point},
                                               {"edge", InputShape::edge},
                                               {"table", InputShape::table}});
}

}  // namespace whilst
