#include "adapters/formats/output_format.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "adapters/formats/registry.hpp"
#include "adapters/formats/wire.hpp"
#include "adapters/io/descriptor.hpp"
#include "adapters/io/transcoder.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

OutputFormat::OutputFormat(sql::BoundOutput output, const Context& context)
    : output_(std::move(output)),
      options_(read_output_options(output_.declaration.settings, context.default_shape)),
      layout_{stream().schema(), stream().time_kind(), options_.shape} {
  if (context.shares_place) layout_.label = name().text;
  read_format_options(context);
  ignore_output_connectors(output_.declaration.settings);
  output_.declaration.settings.refuse_unknown("an output");
}

void OutputFormat::read_format_options(const Context& context) {
  const std::string& place = context.file;
  Settings& settings = output_.declaration.settings;
  const bool terminal = place == kStandardPlace && ::isatty(STDOUT_FILENO) == 1;
  // Each message is a document.
  if (const Setting* given = settings.find("format");
      is_topic(output_.declaration.place) && given != nullptr && same_name(given->value, "json"))
    settings.add({"format", "jsonl", given->name_at, given->value_at});
  const Formats formats(Formats::Use::writing, *context.extensions);
  const Format& format = formats.choose(settings, [&] {
    const std::string usual = format_by_extension(place).value_or(terminal ? "table" : "jsonl");
    return usual == "json" && !context.is_finite ? "jsonl" : usual;
  });
  check_place(format, place);
  if (format.is_columnar) layout_.shape = options_.shape = read_output_options(settings).shape;
  settle_names();
  format_ = format.is_for_connector ? "jsonl" : format.name;
  writer_ = format.write({name(), settings, layout_, terminal});
  if (context.extensions->find<FileWriter>(format_) != nullptr) return;
  if (format_ == "json" && !context.is_finite)
    settings.find("format")->value_at.fail(
        "one JSON document needs an output that ends; this one takes 'jsonl'");
  is_columnar_ = format.is_columnar;
  if (is_columnar_ && !context.is_finite)
    name().at.fail(
        "Parquet and Arrow need an output that ends, or else a folder to roll files into");
  formats.check_options(format, settings, false);
  layout_.zone = read_time_zone(settings);
  using Unit = std::optional<std::int64_t>;
  layout_.time_unit =
      settings
          .choice<Unit>(
              "time_format",
              {{"iso", Unit()}, {"s", kSecond}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}})
          .value_or(Unit());
  if (format.is_for_connector && place.empty()) layout_.time_unit.reset();
  layout_.ctis =
      settings.boolean("ctis").value_or(false) && layout_.time_kind != TimeKind::timeless;
}

void OutputFormat::check_place(const Format& format, const std::string& file) const {
  const std::optional<sql::Name>& place = output_.declaration.place;
  if (format.name == "avro" && place && !is_topic(place) && place->text != kStandardPlace)
    place->at.fail("Avro is written to a Kafka topic, with a schema registry");
  if (format.is_columnar && is_packed(file))
    name().at.fail("Parquet and Arrow cannot be packed whole; leave the .gz or .zst off the name");
}

/// A column that has the name of a time which is written anyway is left out if it is that time, and
/// is otherwise told apart, unless AS gave it the name.
void OutputFormat::settle_names() {
  std::vector<std::string> reserved = layout_.leading_names();
  reserved.insert(reserved.end(), kWireFields.begin(), kWireFields.end());
  const auto is_reserved = [&](const std::string& name) {
    return std::ranges::count(reserved, lower_case(name)) > 0;
  };
  if (std::ranges::none_of(layout_.columns, is_reserved, &Field::name)) return;
  sql::Relation& relation = output_.relation;
  relation.has_alias.resize(layout_.columns.size(), true);
  relation.stream = stream().select([&](const Row& row) {
    Row kept;
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::string name = layout_.columns[i].name;
      const bool is_end = same_name(name, "end");
      const bool is_time = is_end || same_name(name, "start") || same_name(name, "time");
      if (is_reserved(name) && is_time &&
          stream().untyped().endpoint_in(i) ==
              (is_end ? detail::Endpoint::end : detail::Endpoint::start))
        continue;
      if (is_reserved(name) && (!is_time || relation.has_alias[i])) {
        relation.column_sources[i].fail(
            fmt::format("the output writes its own {}, so a column cannot have that name; give it "
                        "another with AS",
                        quote(name)));
      }
      const std::string given = name;
      for (int n = 1;
           is_reserved(name) ||
           (name != given && std::ranges::count(layout_.columns, name, &Field::name) > 0);
           ++n)
        name = fmt::format("{}_{}", given, n);
      kept.add(name, row.at(i));
    }
    return kept;
  });
  layout_.columns = stream().schema();
}

void OutputFormat::share_place_with(const OutputFormat& first) {
  const bool same_columns = layout_.names() == first.layout_.names() &&
                            layout_.ctis == first.layout_.ctis && delimiter() == first.delimiter();
  if (format_ != first.format_ || (is_delimited() && !same_columns)) {
    name().at.fail(
        fmt::format("outputs {} and {} go to one place, but differ in their {}; give one "
                    "a file of its own with -o {}=FILE",
                    quote(first.name().text), quote(name().text),
                    format_ != first.format_ ? "formats" : "CSV headers", printable(name().text)));
  }
  writer_->share_place_with(*first.writer_);
}

}  // namespace whilst
