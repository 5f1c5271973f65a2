#include "adapters/files/output_format.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "adapters/files/descriptor.hpp"
#include "adapters/files/file_options.hpp"
#include "adapters/formats/user_formats.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::size_t read_width(Settings& settings, bool is_terminal) {
  if (const std::optional<std::size_t> width = settings.count("width")) {
    if (*width >= Chart::kLeastWidth && *width <= Chart::kMostWidth) return *width;
    settings.find("width")->value_at.fail(
        fmt::format("`width` must be from {} to {}", Chart::kLeastWidth, Chart::kMostWidth));
  }
  winsize size{};
  if (is_terminal) ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_col == 0
             ? 80
             : std::clamp<std::size_t>(size.ws_col, Chart::kLeastWidth, Chart::kMostWidth);
}

}  // namespace

OutputFormat::OutputFormat(sql::BoundOutput output, const Context& context)
    : output_(std::move(output)),
      options_(read_output_options(output_.declaration.settings, context.default_shape)),
      layout_{stream().schema(), stream().time_kind(), options_.shape} {
  if (context.shares_place) layout_.label = name().text;
  read_format_options(context);
  // A script that is served runs on recordings too, with a file in place of an address.
  for (const char* name : {"queue_limit", "headers", "ca_file"})
    output_.declaration.settings.find(name);
  output_.declaration.settings.refuse_unknown("an output");
  check_names();
}

void OutputFormat::read_format_options(const Context& context) {
  const std::string& place = context.file;
  const Extensions& extensions = *context.extensions;
  Settings& settings = output_.declaration.settings;
  const bool terminal = place == kStandardPlace && ::isatty(STDOUT_FILENO) == 1;
  format_ = read_format(settings, {"jsonl", "json", "csv", "tsv", "table", "timeline"},
                        extensions.names<FileWriter>())
                .value_or(format_by_extension(place).value_or(terminal ? "table" : "jsonl"));
  if (const auto* writer = extensions.find<FileWriter>(format_)) {
    user_encoder_ = name().at.blame([&] { return make_user_encoder(layout_, *writer, settings); });
    return;
  }
  if (format_ == "json" && !context.is_finite) {
    if (const Setting* given = settings.find("format"))
      given->value_at.fail("one JSON document needs an output that ends; this one takes 'jsonl'");
    format_ = "jsonl";
  }
  if (format_ == "json") array_ = std::make_shared<JsonArray>();
  if (format_ == "timeline") chart_ = std::make_shared<Chart>(read_width(settings, terminal));
  layout_.zone = read_time_zone(settings);
  using Unit = std::optional<std::int64_t>;
  layout_.time_unit =
      settings
          .choice<Unit>(
              "time_format",
              {{"iso", Unit()}, {"s", kSecond}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}})
          .value_or(Unit());
  layout_.ctis =
      settings.boolean("ctis").value_or(false) && layout_.time_kind != TimeKind::timeless;
  if (!is_delimited()) {
    refuse_csv_options(settings, {"delimiter", "header", "escape_formulas"});
  }
  style_ = {read_delimiter(settings).value_or(format_ == "tsv" ? '\t' : ','),
            settings.boolean("header").value_or(true),
            settings.boolean("escape_formulas").value_or(true)};
}

void OutputFormat::check_names() const {
  std::vector<std::string> reserved = layout_.leading_names();
  reserved.insert(reserved.end(), kWireFields.begin(), kWireFields.end());
  std::set<std::string> taken;
  for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
    const std::string& column = layout_.columns[i].name;
    const Location& at = output_.relation.column_sources[i];
    if (std::ranges::count(reserved, lower_case(column)) > 0) {
      at.fail(
          fmt::format("the output writes its own {}, so a column cannot have that name; give it "
                      "another with AS",
                      quote(column)));
    }
    if (!taken.insert(column).second) {
      at.fail(
          fmt::format("the output has two columns {}; list the columns and give one another name "
                      "with AS, or join with USING, which keeps one",
                      quote(column)));
    }
  }
}

void OutputFormat::share_place_with(const OutputFormat& first) {
  const bool same_columns = layout_.names() == first.layout_.names() &&
                            layout_.ctis == first.layout_.ctis &&
                            style_.delimiter == first.style_.delimiter;
  if (format_ != first.format_ || (is_delimited() && !same_columns)) {
    name().at.fail(
        fmt::format("outputs {} and {} go to one place, but differ in their {}; give one "
                    "a file of its own with -o {}=FILE",
                    quote(first.name().text), quote(name().text),
                    format_ != first.format_ ? "formats" : "CSV headers", printable(name().text)));
  }
  style_.header = false;
  chart_ = first.chart_;
  array_ = first.array_;
}

std::unique_ptr<Encoder> OutputFormat::make_encoder() {
  if (user_encoder_) return std::move(user_encoder_);
  if (is_timeline()) return make_timeline_encoder(name().text, layout_, chart_);
  if (array_) return make_json_encoder(layout_, array_);
  if (is_delimited()) return make_csv_encoder(layout_, style_);
  return format_ == "table" ? make_table_encoder(layout_) : make_jsonl_encoder(layout_);
}

}  // namespace whilst
