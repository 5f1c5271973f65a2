#include "adapters/connectors/folder/partitioned_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "adapters/connectors/columns/folder_keys.hpp"
#include "adapters/formats/registry.hpp"
#include "adapters/io/output_file.hpp"
#include "adapters/job/job.hpp"
#include "engine/state/key_table.hpp"
#include "engine/text/times.hpp"

namespace whilst {
namespace {

using TimeKeys = FolderLayout::TimeKeys;

std::vector<std::string> names_of_period(TimeKeys period) {
  std::vector<std::string> names = {"date", "hour"};
  names.resize(static_cast<std::size_t>(period));
  return names;
}

std::vector<std::size_t> read_keys(const Setting& setting, const Schema& fields,
                                   std::size_t first) {
  std::vector<std::string> names;
  for (const Field& field : std::span(fields).subspan(first)) names.push_back(field.name);
  std::vector<std::size_t> keys;
  for (std::size_t at = 0; at <= setting.value.size();) {
    const std::size_t end = std::min(setting.value.find(',', at), setting.value.size());
    const std::string_view name = trim(std::string_view(setting.value).substr(at, end - at));
    const auto found =
        std::ranges::find_if(names, [&](const std::string& own) { return same_name(own, name); });
    if (found == names.end())
      setting.value_at.fail(fmt::format("the output has no column {}{}", quote(name),
                                        suggest(name, names, "it has")));
    const std::size_t key = first + static_cast<std::size_t>(found - names.begin());
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    at = end + 1;
  }
  if (keys.size() == fields.size())
    setting.value_at.fail("that would leave no column for the files");
  return keys;
}

}  // namespace

FolderLayout FolderLayout::of(const OutputFormat& output, Settings& settings) {
  const RecordLayout& records = output.layout();
  const std::optional<ColumnFormat> format = column_format_named(output.format());
  if (!format) output.name().at.fail("a folder of files is for the formats 'parquet' and 'arrow'");
  FolderLayout layout{.format = *format,
                      .zone = records.zone ? records.zone->name() : "UTC",
                      .start = records.shape == Shape::edge ? 1U : 0U};
  const Schema fields = schema_of(records);
  for (const Field& field : fields) layout.columns.emplace_back(field.name, field.type);
  if (const Setting* keys = settings.find("partition_by"))
    layout.keys = read_keys(*keys, fields, records.leading_names().size());
  layout.period =
      settings
          .choice<TimeKeys>("partition_time", {{"day", TimeKeys::day}, {"hour", TimeKeys::hour}})
          .value_or(TimeKeys::none);
  for (const std::string& name : names_of_period(layout.period)) {
    const Location& at = settings.find("partition_time")->name_at;
    if (records.time_kind != TimeKind::calendar) at.fail("this output has no calendar times");
    if (std::ranges::count(fields, name,
                           [](const Field& field) { return lower_case(field.name); }) > 0)
      at.fail(fmt::format(
          "its folders are named {}, so a column cannot be; give that another name with AS",
          quote(name)));
  }
  return layout;
}

std::vector<std::string> FolderLayout::key_names() const {
  std::vector<std::string> names = names_of_period(period);
  for (const std::size_t key : keys) names.push_back(columns.at(key).first);
  return names;
}

std::filesystem::path folder_at(const std::string& place) {
  const std::filesystem::path path = resolved(place);
  return path.has_filename() ? path : path.parent_path();
}

bool asks_for_folder(sql::Declaration& output) {
  if (!output.place || is_address(output.place->text) || output.place->text == kStandardPlace)
    return false;
  return output.place->text.ends_with('/') || output.settings.find("partition_by") != nullptr ||
         output.settings.find("partition_time") != nullptr;
}

OutputFormat format_of_folder(sql::BoundOutput output, std::span<const sql::BoundOutput> all,
                              const Extensions& extensions) {
  const std::string place = place_of(output);
  const auto is_there = [&](const sql::BoundOutput& other) {
    return folder_at(place_of(other)) == folder_at(place);
  };
  add_default(output.declaration, "format", format_by_extension(place).value_or("parquet"));
  return {std::move(output),
          {&extensions, Shape::interval, place, std::ranges::count_if(all, is_there) > 1, true}};
}

PartitionedFiles::PartitionedFiles(FolderLayout layout, store::Disk& disk, Options options)
    : layout_(std::move(layout)),
      disk_(disk),
      options_(std::move(options)),
      zone_(layout_.zone),
      key_names_(layout_.key_names()) {
  Schema schema;
  for (std::size_t column = 0; column < layout_.columns.size(); ++column) {
    if (std::ranges::count(layout_.keys, column) > 0) continue;
    stored_.push_back(column);
    schema.push_back({layout_.columns[column].first, layout_.columns[column].second});
  }
  type_ = ArrowType::of(schema, layout_.zone);
}

std::vector<Column> PartitionedFiles::keys_of(std::span<const Column> fields,
                                              std::size_t rows) const {
  std::vector<Column> keys;
  if (layout_.period != TimeKeys::none) {
    const Column& starts = fields[layout_.start];
    Buffer<std::int64_t> days(rows, 0);
    Buffer<std::int64_t> hours(rows, 0);
    for (std::size_t row = 0; row < rows; ++row) {
      if (starts.is_null(row)) continue;
      const Time clock =
          add_clamped(starts.integer(row), zone_.clock_at(starts.integer(row)).offset * kSecond);
      days[row] = date_of(clock).value_or(clock);
      hours[row] = (clock - days[row]) / (3600 * kSecond);
    }
    keys.emplace_back(Type::date, days.share(), starts.nulls());
    if (layout_.period == TimeKeys::hour)
      keys.emplace_back(Type::integer, hours.share(), starts.nulls());
  }
  for (const std::size_t key : layout_.keys) keys.push_back(fields[key]);
  return keys;
}

PartitionedFiles::Partition& PartitionedFiles::partition(std::span<const Column> keys,
                                                         std::size_t row) {
  std::string folder;
  ArrowType notes{};
  for (std::size_t i = 0; i < keys.size(); ++i)
    folder += folder_for(key_names_[i], keys[i].value(row), notes) + '/';
  if (const auto known = under_way_.find(folder); known != under_way_.end()) return known->second;
  if (under_way_.size() == kMostUnderWay) end_files(false);
  ArrowType type = type_;
  type.metadata = std::move(notes.metadata);
  return under_way_
      .try_emplace(folder, options_.root / folder / options_.name(counts_[folder]++),
                   std::move(type), layout_.format)
      .first->second;
}

void PartitionedFiles::add(std::span<const Column> fields, std::size_t rows) {
  constexpr std::size_t kRowsBetweenEndings = std::size_t{1} << 19U;
  const std::vector<Column> keys = keys_of(fields, rows);
  KeyTable table;
  Buffer<Group> groups;
  table.assign(keys, rows, groups);
  std::vector<std::vector<RowIndex>> members(table.size());
  for (RowIndex row = 0; row < rows; ++row) members[groups[row]].push_back(row);
  for (const std::vector<RowIndex>& own : members) {
    if (own.empty()) continue;
    Partition& part = partition(keys, own[0]);
    std::vector<Column> columns;
    for (const std::size_t column : stored_) columns.push_back(fields[column].gather(own));
    part.is_recent = true;
    held_bytes_ -= part.encoder.held_bytes();
    part.encoder.write(columns, own.size());
    held_bytes_ += part.encoder.held_bytes();
    if (part.encoder.held_bytes() == 0) write_out(part, false);
  }
  rows_since_ending_ += rows;
  if (layout_.period != TimeKeys::none && rows_since_ending_ >= kRowsBetweenEndings)
    end_files(true);
  if (held_bytes_ <= options_.most_held_bytes) return;
  for (auto& [folder, part] : under_way_) {
    part.encoder.end_group();
    write_out(part, false);
  }
  held_bytes_ = 0;
}

void PartitionedFiles::end_files(bool spares_recent) {
  rows_since_ending_ = 0;
  for (auto next = under_way_.begin(); next != under_way_.end();) {
    Partition& part = next->second;
    if (std::exchange(part.is_recent, false) && spares_recent) {
      ++next;
      continue;
    }
    held_bytes_ -= part.encoder.held_bytes();
    part.encoder.finish();
    write_out(part, true);
    ended_.push_back(part.path);
    next = under_way_.erase(next);
  }
}

void PartitionedFiles::write_out(Partition& partition, bool is_last) {
  if (partition.encoder.bytes().empty()) return;
  const bool is_begun = std::exchange(partition.is_begun, true);
  if (!is_begun) store::make_folders(disk_, partition.path.parent_path());
  store::File file(disk_, partition.path, O_WRONLY | (is_begun ? O_APPEND : O_CREAT | O_TRUNC));
  file.write(std::exchange(partition.encoder.bytes(), {}));
  if (is_last) file.sync();
}

std::vector<std::filesystem::path> PartitionedFiles::finish() {
  if (counts_.empty()) {
    std::vector<Column> nulls;
    for (const auto& [name, type] : layout_.columns)
      nulls.push_back(Column::repeat(Value::null_of(type), 1));
    partition(keys_of(nulls, 1), 0);
  }
  end_files(false);
  return ended_;
}

}  // namespace whilst
