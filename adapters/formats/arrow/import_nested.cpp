// Lists, structs, maps and unions, as JSON.

#include <algorithm>

#include "adapters/formats/arrow/import.hpp"
#include "engine/text/json.hpp"

namespace whilst {
namespace {

/// Whether none of its text needs an escape.
bool has_plain_text(const Imported& column) {
  unsigned char escapes = 0;
  for (const char c : column.values.text())
    escapes |=
        static_cast<unsigned char>(static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\');
  return escapes == 0;
}

/// JSON can hold a number or a time of any size.
void append_json(const Imported& column, std::size_t row, std::string& json,
                 bool is_plain = false) {
  const Column& values = column.values;
  if (values.is_null(row)) {
    const auto misfit = column.misfits.find(static_cast<RowIndex>(row));
    const std::string_view text =
        misfit == column.misfits.end() ? "null" : std::string_view(misfit->second);
    const bool is_bare =
        misfit == column.misfits.end() || is_json_number(text) || values.type() == Type::json;
    is_bare ? (void)json.append(text) : append_json_string(json, text);
  } else if (values.type() == Type::string && is_plain) {
    json.append(1, '"').append(values.string(row)).push_back('"');
  } else if (values.type() == Type::string) {
    append_json_string(json, values.string(row));
  } else if (values.type() == Type::json) {
    json += values.string(row);
  } else {
    json += to_json(values.value(row));
  }
}

/// Unless they are `checked`, the texts that `write` appends must be canonical.
template <class Write>
Imported json_rows(const ArrowSlice& slice, bool checked, Write write) {
  const bool has_bitmap = !slice.type.format.starts_with("+u");
  ColumnBuilder values(Type::json);
  values.reserve(slice.size);
  Imported result;
  std::string json;
  std::string canonical;
  for (RowIndex row = 0; row < slice.size; ++row) {
    json.clear();
    if (!has_bitmap || !slice.is_null(row)) write(row, json);
    if (json.empty() || json == "null") {
      values.add_null();
    } else if (checked && (!is_utf8(json) || !canonicalize_json(json, canonical).empty())) {
      values.add_null();
      result.misfits[row] = json;
    } else {
      values.add_string(checked ? canonical : json);
    }
  }
  result.values = values.share();
  return result;
}

void end_with(char bracket, std::string& json) {
  if (json.back() == ',') json.pop_back();
  json += bracket;
}

bool has_misfits(const Imported& column) { return !column.misfits.empty(); }

Imported import_structs(const ArrowSlice& slice) {
  std::vector<Imported> fields;
  std::vector<std::string> keys;
  std::vector<bool> are_plain;
  bool is_unusual = false;
  for (const ArrowType& field : slice.type.children) {
    fields.push_back(import_column(slice.child(fields.size(), slice.first, slice.size)));
    std::string key = json_string(field.name) + ':';
    is_unusual |= has_misfits(fields.back()) || !is_utf8(key) || std::ranges::count(keys, key) > 0;
    keys.push_back(std::move(key));
    are_plain.push_back(has_plain_text(fields.back()));
  }
  return json_rows(slice, is_unusual, [&](std::size_t row, std::string& json) {
    json += '{';
    for (std::size_t i = 0; i < fields.size(); ++i) {
      append_json(fields[i], row, json += keys[i], are_plain[i]);
      json += ',';
    }
    end_with('}', json);
  });
}

/// Each row's part of the child, and the stretch that holds them all.
struct Extents {
  explicit Extents(const ArrowSlice& slice) {
    const std::string& format = slice.type.format;
    const auto number = [&](std::size_t row, std::size_t buffer) {
      return static_cast<std::size_t>(format.ends_with('L') ? slice.at<std::int64_t>(row, buffer)
                                                            : slice.at<std::int32_t>(row, buffer));
    };
    const auto fixed =
        static_cast<std::size_t>(format.starts_with("+w") ? slice.type.parameters().at(0) : -1);
    for (std::size_t row = 0; row < slice.size; ++row) {
      auto& [begin, end] = rows.emplace_back();
      if (slice.is_null(row)) continue;
      if (fixed != SIZE_MAX) {
        end = (begin = (slice.first + row) * fixed) + fixed;
      } else {
        begin = number(row, 1);
        end = format.starts_with("+v") ? begin + number(row, 2) : number(row + 1, 1);
      }
      if (begin < end) first = std::min(first, begin);
      if (begin < end) past = std::max(past, end);
    }
    first = std::min(first, past);
  }

  std::vector<std::pair<std::size_t, std::size_t>> rows;
  std::size_t first = SIZE_MAX;
  std::size_t past = 0;
};

Imported import_lists(const ArrowSlice& slice) {
  const Extents extents(slice);
  const Imported items = import_column(slice.child(0, extents.first, extents.past - extents.first));
  return json_rows(slice, has_misfits(items), [&](std::size_t row, std::string& json) {
    json += '[';
    for (auto [item, end] = extents.rows[row]; item < end; ++item) {
      append_json(items, item - extents.first, json);
      json += ',';
    }
    end_with(']', json);
  });
}

/// A key that is no string becomes its text.
Imported import_maps(const ArrowSlice& slice) {
  const Extents extents(slice);
  const ArrowSlice entries = slice.child(0, extents.first, extents.past - extents.first);
  const Imported keys = import_column(entries.child(0, entries.first, entries.size));
  const Imported values = import_column(entries.child(1, entries.first, entries.size));
  return json_rows(slice, true, [&](std::size_t row, std::string& json) {
    json += '{';
    for (auto [entry, end] = extents.rows[row]; entry < end; ++entry) {
      std::string key;
      append_json(keys, entry - extents.first, key);
      json += key.starts_with('"') ? key : json_string(key);
      append_json(values, entry - extents.first, json += ':');
      json += ',';
    }
    end_with('}', json);
  });
}

Imported import_unions(const ArrowSlice& slice) {
  const std::vector<int> ids = slice.type.parameters();
  const bool is_dense = slice.type.format.starts_with("+ud");
  return json_rows(slice, true, [&](std::size_t row, std::string& json) {
    const auto member = std::ranges::find(ids, slice.at<std::uint8_t>(row, 0)) - ids.begin();
    const std::size_t at = is_dense ? slice.at<std::uint32_t>(row) : slice.first + row;
    append_json(import_column(slice.child(static_cast<std::size_t>(member), at, 1)), 0, json);
  });
}

}  // namespace

Imported import_nested(const ArrowSlice& slice) {
  switch (slice.type.format.at(1)) {
    case 's': return import_structs(slice);
    case 'm': return import_maps(slice);
    case 'u': return import_unions(slice);
    default: return import_lists(slice);
  }
}

}  // namespace whilst
