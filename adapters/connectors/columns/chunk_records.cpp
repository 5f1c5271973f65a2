#include "adapters/connectors/columns/chunk_records.hpp"

#include "engine/text/json.hpp"

namespace whilst {
namespace {

Cell cell_at(const Chunk::Field& field, std::size_t row, std::string& storage) {
  const Column& values = field.values;
  if (values.is_null(row)) {
    const auto misfit = field.misfits.find(static_cast<RowIndex>(row));
    return misfit == field.misfits.end() ? Cell{Cell::Kind::no_value}
                                         : Cell{Cell::Kind::text, misfit->second};
  }
  if (values.type() == Type::string) return {Cell::Kind::string, values.string(row)};
  storage = to_json(values.value(row));
  // A bare number would be in the input's `unit`.
  if (values.type() == Type::duration) return {Cell::Kind::string, storage += 's'};
  Cell cell = cell_of_json(storage, storage);
  if (field.is_local_time) cell.text.remove_suffix(1);
  return cell;
}

}  // namespace

ChunkRecords::ChunkRecords(const Schema& fields, const Chunk& chunk, FieldMap& map)
    : fields_(fields), chunk_(chunk), map_(map), texts_(fields.size()) {
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (chunk.fields[field].values.size() == 0) continue;
    const std::size_t slot = map.find(fields[field].name).slot;
    if (slot != FieldMap::kUnwanted) slots_.emplace_back(field, slot);
  }
}

TextRecord& ChunkRecords::at(std::size_t row) {
  record_.problem.clear();
  record_.cells.assign(map_.names().size(), Cell());
  for (const auto& [field, slot] : slots_)
    record_.cells[slot] = cell_at(chunk_.fields[field], row, texts_[field]);
  return record_;
}

bool ChunkRecords::fill(RecordBlock& block, std::size_t first, std::size_t count) const {
  block.begin_blank(count);
  std::vector<std::string> texts(count);
  std::vector<RecordBlock::Piece> pieces(count);
  for (const auto& [field, slot] : slots_) {
    if (!chunk_.fields[field].misfits.empty()) return false;
    for (std::size_t i = 0; i < count; ++i) {
      const Cell cell = cell_at(chunk_.fields[field], first + i, texts[i]);
      pieces[i] = RecordBlock::Piece::of(cell.kind, cell.text);
    }
    block.set_field(slot, pieces);
  }
  return true;
}

std::string ChunkRecords::text_of(std::size_t row) const {
  std::string json = "{";
  std::string storage;
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (chunk_.fields[field].values.size() == 0) continue;
    const Cell cell = cell_at(chunk_.fields[field], row, storage);
    if (json.size() > 1) json += ',';
    append_json_string(json, fields_[field].name);
    json += ':';
    const bool is_text = cell.kind == Cell::Kind::string || cell.kind == Cell::Kind::text;
    is_text ? append_json_string(json, cell.text)
            : (void)json.append(cell.is_null() ? "null" : cell.text);
  }
  return json + '}';
}

}  // namespace whilst
