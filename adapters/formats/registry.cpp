#include "adapters/formats/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/io/transcoder.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

// Each entry names the function, in the format's own folder, that describes it.
// clang-format off
#define WHILST_FORMATS(X) \
  X(jsonl_format)         \
  X(json_format)          \
  X(csv_format)           \
  X(tsv_format)           \
  X(parquet_format)       \
  X(arrow_format)         \
  X(avro_format)          \
  X(lines_format)         \
  X(syslog_format)        \
  X(logfmt_format)        \
  X(nginx_format)         \
  X(journald_format)      \
  X(influx_format)        \
  X(prometheus_format)    \
  X(otlp_format)          \
  X(alertmanager_format)  \
  X(slack_format)         \
  X(pagerduty_format)     \
  X(table_format)         \
  X(timeline_format)
// clang-format on

#define WHILST_DECLARE_FORMAT(describe) Format describe();
#define WHILST_DESCRIBE_FORMAT(describe) describe(),

WHILST_FORMATS(WHILST_DECLARE_FORMAT)
std::vector<Format> user_formats(const Extensions& extensions);

namespace {

const std::vector<Format>& built_in_formats() {
  static const std::vector<Format> all = {WHILST_FORMATS(WHILST_DESCRIBE_FORMAT)};
  return all;
}

}  // namespace

Formats::Formats(Use use, const Extensions& extensions) : formats_(built_in_formats()) {
  std::ranges::move(user_formats(extensions), std::back_inserter(formats_));
  std::erase_if(formats_, [&](const Format& format) {
    return use == Use::reading ? !format.read : !format.write;
  });
}

const Format& Formats::choose(Settings& settings,
                              const std::function<std::string()>& otherwise) const {
  std::vector<std::string> names;
  for (const Format& format : formats_) names.push_back(format.name);
  const Setting* given = settings.find("format");
  const std::string name = given != nullptr ? names[Settings::choose(*given, names)] : otherwise();
  return *std::ranges::find_if(formats_.rbegin(), formats_.rend(),
                               [&](const Format& format) { return same_name(format.name, name); });
}

void Formats::check_options(const Format& chosen, Settings& settings, bool ignores_others) const {
  for (const Format& other : formats_) {
    for (const std::string_view option : other.own_options) {
      if (std::ranges::count(chosen.own_options, option) > 0) continue;
      if (!settings.has(option)) continue;
      const Setting* setting = settings.find(option);
      if (ignores_others) continue;
      setting->name_at.fail(fmt::format("{} is not for the format {}; set `format` to '{}' as well",
                                        quote(option), quote(chosen.name), other.name));
    }
  }
}

const Format* find_built_in_format(std::string_view name) {
  const auto found = std::ranges::find(built_in_formats(), lower_case(name), &Format::name);
  return found == built_in_formats().end() ? nullptr : &*found;
}

sql::Declaration with_live_defaults(sql::Declaration declared) {
  Settings& settings = declared.settings;
  if (const Setting* advance = settings.find("advance");
      is_topic(declared.place) && advance != nullptr && same_name(advance->value, "clock")) {
    // The clock must not move past a backlog.
    settings.add({"advance", "increasing", advance->name_at, advance->value_at});
    add_default(declared, "idle", "1s");
  }
  const Format* format = find_built_in_format(settings.text("format").value_or(""));
  if (format == nullptr || format->usual_delay.empty() || settings.text("shape") == "table")
    return declared;
  const InputOptions given = read_input_options(settings);
  add_default(declared, "late", "admit");
  if (given.arrival || given.advance) return declared;
  if (settings.find("every") != nullptr) {
    // Each scrape ends with a CTI, and the clock stands in between them.
    add_default(declared, "advance", "clock");
    add_default(declared, "delay", "1s");
  } else {
    add_default(declared, "delay", format->usual_delay);
    add_default(declared, "idle", "5s");
  }
  return declared;
}

std::optional<std::string> format_by_extension(const std::string& place) {
  const std::string extension = format_extension(place);
  for (const Format& format : built_in_formats()) {
    if (std::ranges::count(format.extensions, extension) > 0) return format.name;
  }
  return std::nullopt;
}

}  // namespace whilst
