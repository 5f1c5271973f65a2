#include "adapters/connectors/columns/dataset.hpp"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>

#include "adapters/formats/values/type_guess.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/json.hpp"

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

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 1] + 2, byte, 16).ptr == &text[at + 1] + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return is_utf8(plain) ? plain : std::string(text);
}

/// Of each `key=value` folder on the path.
std::vector<std::pair<std::string, std::optional<std::string>>> keys_in(
    const std::filesystem::path& file) {
  std::vector<std::pair<std::string, std::optional<std::string>>> keys;
  for (const std::string folder : file.parent_path()) {
    const std::size_t equals = folder.find('=');
    if (equals == std::string::npos || equals == 0) continue;
    const std::string value = folder.substr(equals + 1);
    keys.emplace_back(percent_decoded(folder.substr(0, equals)),
                      value == kNullKey || value == "NULL" ? std::nullopt
                                                           : std::optional(percent_decoded(value)));
  }
  return keys;
}

Cell cell_of_key(const std::optional<std::string>& value) {
  return value ? Cell{Cell::Kind::text, *value, true} : Cell{Cell::Kind::no_value};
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

/// A key has the type that suits all its values, as a column of text would. A file's own field
/// wins.
void Dataset::add_keys() {
  Settings none;
  CellReader reader(none);
  std::map<std::size_t, TypeGuess> guesses;
  for (const Part& part : parts_) {
    for (const auto& [name, value] : keys_in(part.path)) {
      if (!find(name)) fields_.push_back({name});
      if (!part.positions.contains(*find(name)))
        guesses[*find(name)].see(cell_of_key(value), 0, reader);
    }
  }
  for (const auto& [field, guess] : guesses)
    fields_[field].type = common_type(fields_[field].type, guess.type()).value_or(Type::string);
  for (Part& part : parts_) {
    for (const auto& [name, value] : keys_in(part.path)) {
      const std::size_t field = *find(name);
      ColumnBuilder key(fields_[field].type);
      CellValue read;
      if (part.positions.contains(field) || !reader.read(cell_of_key(value), key.type(), read))
        continue;
      read.add_to(key);
      part.keys[field] = key.share().value(0);
    }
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
    return !part.positions.contains(field) ||
           part.type.children[part.positions.at(field)].is_local_time();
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
                             fields_[field].type == Type::timestamp};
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
