#include "adapters/formats/json/json_members.hpp"

#include <algorithm>

#include "engine/text/digits.hpp"
#include "engine/text/json.hpp"

namespace whilst {
namespace {

// Each of these gives the end of the value at `at`, or null. The object's last byte is a brace.

const char* read_other_value(const char* at, const char* last, Cell& cell) {
  const char* end = std::find(at, last, ',');
  return read_json_scalar({at, end}, cell) ? end : nullptr;
}

const char* read_string(const char* at, const char* last, Cell& cell) {
  const char* end = std::find_if(at + 1, last, [](char c) {
    return static_cast<signed char>(c) < ' ' || c == '"' || c == '\\';
  });
  cell = {Cell::Kind::string, {at + 1, end}};
  return *end == '"' ? end + 1 : nullptr;
}

const char* read_value(const char* at, const char* last, Cell& cell) {
  if (*at == '"') return read_string(at, last, cell);
  const Digits digits = read_digits(at);
  const char* end = at + digits.count;
  const bool has_leading_zero = *at == '0' && digits.count > 1;
  if (!digits.fit_an_integer() || has_leading_zero || (*end != ',' && end != last))
    return read_other_value(at, last, cell);
  cell = {Cell::Kind::number, {at, end}, false, true, static_cast<std::int64_t>(digits.value)};
  return end;
}

const char* past_space(const char* at) { return *at == ' ' ? at + 1 : at; }

}  // namespace

bool read_json_scalar(std::string_view token, Cell& cell) {
  if (is_json_number(token)) {
    cell = {Cell::Kind::number, token};
  } else if (token == "null") {
    cell = {Cell::Kind::no_value};
  } else if (token == "true" || token == "false") {
    cell = {Cell::Kind::boolean, token};
  } else {
    return false;
  }
  return true;
}

void JsonMembers::begin(std::vector<Cell>& cells) {
  cells.assign(fields_.names().size(), Cell());
  set_exactly_.assign(cells.size(), 0);
}

JsonMembers::Key JsonMembers::key_of(std::string_view name) {
  return {std::string(name), json_string(name) + ':', fields_.find(name)};
}

Cell* JsonMembers::cell_of(std::string_view name, std::size_t position, std::vector<Cell>& cells) {
  if (position == keys_.size()) keys_.push_back(key_of(name));
  if (keys_[position].name != name) keys_[position] = key_of(name);
  return cell_of(keys_[position].match, cells);
}

Cell* JsonMembers::cell_of(FieldMap::Match match, std::vector<Cell>& cells) {
  if (match.slot == FieldMap::kUnwanted) return nullptr;
  if (match.slot >= cells.size()) {
    cells.resize(match.slot + 1);
    set_exactly_.resize(match.slot + 1);
  }
  if (!match.exact && set_exactly_[match.slot] != 0) return nullptr;
  set_exactly_[match.slot] = match.exact ? 1 : 0;
  return &cells[match.slot];
}

bool JsonMembers::read_if_usual(std::string_view object, std::vector<Cell>& cells) {
  if (!object.starts_with('{') || !object.ends_with('}')) return false;
  begin(cells);
  const char* at = object.data();
  const char* const last = &object.back();
  Cell unwanted;
  for (const Key& key : keys_) {
    at = past_space(at + 1);
    if (!std::string_view(at, last).starts_with(key.spelling)) return false;
    Cell* cell = cell_of(key.match, cells);
    at = read_value(past_space(at + key.spelling.size()), last, cell != nullptr ? *cell : unwanted);
    if (at == last) return true;
    if (at == nullptr || *at != ',') return false;
  }
  return false;
}

}  // namespace whilst
