#include "adapters/job/alerts.hpp"

#include <fmt/core.h>

#include <ranges>

#include "engine/text/wording.hpp"

namespace whilst {

std::optional<std::vector<std::size_t>> columns_in(Settings& settings, std::string_view option,
                                                   const Schema& schema) {
  const Setting* setting = settings.find(option);
  if (setting == nullptr) return std::nullopt;
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  std::set<std::size_t> positions;
  for (const auto part : std::views::split(setting->value, ',')) {
    const std::string_view name = trim({part.begin(), part.end()});
    const auto found =
        std::ranges::find_if(names, [&](const std::string& own) { return same_name(own, name); });
    if (found == names.end())
      setting->value_at.fail(fmt::format("the output has no column {}{}", quote(name),
                                         suggest(name, names, "it has")));
    positions.insert(static_cast<std::size_t>(found - names.begin()));
  }
  return std::vector(positions.begin(), positions.end());
}

std::vector<std::size_t> alert_key(Settings& settings, const Schema& schema) {
  const auto others =
      columns_in(settings, "annotations", schema).value_or(std::vector<std::size_t>());
  std::vector<std::size_t> key;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    if (std::ranges::count(others, i) == 0) key.push_back(i);
  }
  return columns_in(settings, "key", schema).value_or(key);
}

std::optional<std::vector<std::size_t>> merge_into_alerts(sql::BoundOutput& output,
                                                          std::string_view format,
                                                          bool takes_updates) {
  Settings& settings = output.declaration.settings;
  Stream<>& stream = output.relation.stream;
  const std::optional<Length> gap = settings.length("keep_firing");
  if (gap)
    stream = settings.find("keep_firing")->value_at.blame([&] { return stream.extend(*gap); });
  const bool pages = format == "alertmanager" || format == "slack" || format == "pagerduty";
  const bool has_key = settings.find("key") != nullptr;
  // Each point is a message of its own.
  const bool is_meant = has_key || gap || (pages && settings.text("shape") != "point");
  if (!is_meant || takes_updates || format == "prometheus") return std::nullopt;
  std::vector<std::size_t> key = alert_key(settings, stream.schema());
  stream = Stream<>(stream.untyped().apply("episodes", [&](const Row& row) {
    Row arguments;
    for (const std::size_t column : key) arguments.add("", row.at(column));
    return arguments;
  }));
  return key;
}

}  // namespace whilst
