#include "adapters/connectors/columns/dataset.hpp"

#include <fmt/core.h>

#include <cmath>

#include "adapters/connectors/columns/folder_keys.hpp"
#include "adapters/formats/values/type_guess.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/times.hpp"

namespace whilst {
namespace {

/// Apache's library has exceptions of its own.
template <class Action>
auto in_file(const std::string& path, Action action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw RunError(fmt::format("{}: {}", printable(path), printable(error.what())));
  }
}

/// The parts of a date are numbers, though they may be padded.
Cell cell_of_key(const FolderKey& key) {
  if (!key.value) return {Cell::Kind::no_value};
  const bool is_of_date =
      std::ranges::count(std::array{"month", "day", "hour", "minute"}, lower_case(key.name)) > 0;
  const bool is_padded =
      is_of_date && !key.type && key.value->size() == 2 && key.value->starts_with('0');
  return {Cell::Kind::text, std::string_view(*key.value).substr(is_padded ? 1 : 0), true};
}

}  // namespace

Dataset::Dataset(DataFrame frame) : frame_(std::move(frame)), stretches_(stretches_of(*frame_)) {
  add_fields(parts_.emplace_back("", frame_->internals().type));
}

Dataset::Dataset(std::span<const std::string> files, ColumnFormat format) {
  const ArrowLibrary& library = arrow_library();
  for (const std::string& path : files) {
    in_file(path, [&] {
      Part& part = parts_.emplace_back(path, ArrowType(), library.open(path, format));
      Released<ArrowSchema> schema;
      part.file->schema(schema.get());
      part.type = ArrowType::of(*schema.get());
      add_fields(part);
    });
  }
  add_keys();
}

/// Names are mended as those of a header are.
void Dataset::add_fields(Part& part) {
  for (std::size_t position = 0; position < part.type.children.size(); ++position) {
    const ArrowType& own = part.type.children[position];
    std::string name = own.name.empty() ? fmt::format("column{}", position + 1) : own.name;
    while (find(name) && part.positions.contains(*find(name)))
      name += fmt::format("_{}", position + 1);
    if (!find(name)) fields_.push_back({name});
    const std::size_t field = *find(name);
    part.positions[field] = position;
    fields_[field].type = common_type(fields_[field].type, own.type()).value_or(Type::string);
  }
}

/// Unless the files say, a key has the type that suits all its values. 1.10 and 1.1 are two
/// folders, so that is never DOUBLE. A file's own field wins.
void Dataset::add_keys() {
  Settings none;
  const CellReader reader(none);
  const auto widen = [&](std::size_t field, Type type) {
    fields_[field].type = common_type(fields_[field].type, type).value_or(Type::string);
  };
  std::map<std::size_t, TypeGuess> guesses;
  for (const Part& part : parts_) {
    for (const FolderKey& key : keys_in(part.path, part.type)) {
      if (!find(key.name)) fields_.push_back({key.name});
      const std::size_t field = *find(key.name);
      if (part.positions.contains(field)) continue;
      key.type ? widen(field, *key.type) : guesses[field].see(cell_of_key(key), 0, reader);
    }
  }
  for (const auto& [field, guess] : guesses)
    widen(field, guess.type() == Type::real ? Type::string : guess.type());
  for (Part& part : parts_) read_keys(part, reader);
}

void Dataset::read_keys(Part& part, const CellReader& reader) const {
  for (const FolderKey& key : keys_in(part.path, part.type)) {
    const std::size_t field = *find(key.name);
    ColumnBuilder value(fields_[field].type);
    CellValue read;
    if (part.positions.contains(field) || !reader.read(cell_of_key(key), value.type(), read))
      continue;
    read.add_to(value);
    part.keys[field] = value.share().value(0);
    if (value.type() == Type::timestamp && !parse_iso_time(key.value.value_or("")).has_offset)
      part.local_times.insert(field);
  }
}

std::optional<std::size_t> Dataset::find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      fields_, [&](const Field& field) { return same_name(field.name, name); });
  return found == fields_.end() ? std::nullopt
                                : std::optional<std::size_t>(found - fields_.begin());
}

bool Dataset::is_local_time(std::size_t field) const {
  return std::ranges::any_of(parts_, [&](const Part& part) {
    return part.positions.contains(field)
               ? part.type.children[part.positions.at(field)].is_local_time()
               : part.local_times.contains(field);
  });
}

std::size_t Dataset::groups(std::size_t part) const {
  return frame_ ? stretches_.size() : parts_[part].file->groups();
}

Value Dataset::constant(const Part& part, std::size_t field) const {
  return part.keys.contains(field) ? part.keys.at(field) : Value::null_of(fields_[field].type);
}

std::vector<Dataset::Stretch> Dataset::stretches_of(const DataFrame& frame) {
  constexpr std::size_t kMostRows = std::size_t{1} << 16U;
  std::vector<Stretch> stretches;
  for (std::size_t batch = 0; batch < frame.batches(); ++batch) {
    const auto rows = static_cast<std::size_t>(frame.internals().batches[batch]->length);
    for (std::size_t first = 0; first < rows; first += kMostRows)
      stretches.push_back({batch, first, std::min(kMostRows, rows - first)});
  }
  return stretches;
}

Chunk Dataset::import(const Part& part, const DataFrame& frame, Stretch stretch,
                      const std::vector<bool>& wanted,
                      const std::function<std::size_t(std::size_t)>& position) const {
  const auto& [type, batches] = frame.internals();
  Chunk chunk{stretch.rows, std::vector<Chunk::Field>(fields_.size())};
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (!wanted[field]) continue;
    if (!part.positions.contains(field)) {
      chunk.fields[field] = {{Column::repeat(constant(part, field), chunk.rows)},
                             part.local_times.contains(field)};
      continue;
    }
    const std::size_t own = position(part.positions.at(field));
    chunk.fields[field] = {
        import_field(type, batches[stretch.batch], own, stretch.first, stretch.rows),
        type.children.at(own).is_local_time()};
  }
  return chunk;
}

std::vector<Chunk> Dataset::read(Group group, const std::vector<bool>& wanted) const {
  const Part& part = parts_[group.part];
  if (frame_) return {import(part, *frame_, stretches_[group.number], wanted, std::identity())};
  std::vector<int> positions;
  for (const auto& [field, position] : part.positions) {
    if (wanted[field]) positions.push_back(static_cast<int>(position));
  }
  std::ranges::sort(positions);
  const auto among_read = [&](std::size_t position) {
    return static_cast<std::size_t>(
        std::ranges::lower_bound(positions, static_cast<int>(position)) - positions.begin());
  };
  return in_file(part.path, [&] {
    ArrowArrayStream stream{};
    part.file->read(group.number, positions, &stream);
    const DataFrame frame(&stream);
    std::vector<Chunk> chunks;
    for (const Stretch stretch : stretches_of(frame))
      chunks.push_back(import(part, frame, stretch, wanted, among_read));
    return chunks;
  });
}

/// As ColumnFile::statistics has them, or none.
std::vector<Imported> Dataset::statistics(const Part& part, std::size_t position) const {
  return in_file(part.path, [&] {
    std::vector<Imported> columns;
    ArrowSchema schema{};
    ArrowArray array{};
    if (frame_ || !part.file->statistics(static_cast<int>(position), &schema, &array))
      return columns;
    const DataFrame frame(&schema, &array);
    const auto& [type, batches] = frame.internals();
    for (std::size_t i = 0; i < type.children.size(); ++i)
      columns.push_back(import_field(type, batches[0], i, 0, frame.size()));
    return columns;
  });
}

std::vector<ValueRange> Dataset::ranges(std::size_t part, std::size_t field) const {
  const Part& own = parts_[part];
  std::vector<ValueRange> ranges(groups(part));
  if (!own.positions.contains(field)) {
    const Value value = constant(own, field);
    std::ranges::fill(ranges, ValueRange{value, value, value.is_null(), true});
    return ranges;
  }
  const std::vector<Imported> known = statistics(own, own.positions.at(field));
  const Type type = fields_[field].type;
  // Statistics leave NaN out, which is greater than any number.
  const bool has_least = !known.empty() && known[0].values.type() == type && type != Type::json &&
                         own.type.children[own.positions.at(field)].type() == type;
  for (std::size_t group = 0; !known.empty() && group < ranges.size(); ++group) {
    ValueRange& range = ranges[group];
    if (has_least) range.least = known[0].values.value(group);
    if (has_least && type != Type::real) range.greatest = known[1].values.value(group);
    if (type == Type::real && std::isnan(range.least.real())) range.least = {};
    range.may_have_nulls = known[2].values.is_null(group) || known[2].values.integer(group) != 0;
  }
  return ranges;
}

std::vector<std::int64_t> Dataset::row_counts(std::size_t part) const {
  for (const auto& [field, position] : parts_[part].positions) {
    const std::vector<Imported> known = statistics(parts_[part], position);
    if (!known.empty()) return {known[3].values.words().begin(), known[3].values.words().end()};
  }
  return {};
}

}  // namespace whilst
