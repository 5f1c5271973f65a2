#include "adapters/formats/json/json_block.hpp"

#include "engine/text/json.hpp"

namespace whilst {

inline bool JsonBlockReader::Lead::is_at(const char* at, const char* end) const {
  std::array<std::uint64_t, 2> own{};
  std::memcpy(own.data(), at, sizeof own);
  if ((((own[0] ^ head[0]) & mask[0]) | ((own[1] ^ head[1]) & mask[1])) != 0) return false;
  return text.size() <= sizeof own || std::string_view(at, end).starts_with(text);
}

JsonBlockReader::Lead* JsonBlockReader::find_lead(const char* at, char opening) {
  // Data that has keys in the place of values is better read a record at a time.
  constexpr std::size_t kMostLeads = 500;
  const char* const mark = JsonLineScanner::past_spaces(at);
  if (*mark != opening) return nullptr;
  const char* const key = JsonLineScanner::past_spaces(mark + 1);
  bool has_escapes = false;
  const char* const past_key = *key == '"' ? scanner_.string(key, has_escapes) : nullptr;
  if (past_key == nullptr) return nullptr;
  const char* const colon = JsonLineScanner::past_spaces(past_key);
  if (*colon != ':') return nullptr;

  const std::string_view text(at, JsonLineScanner::past_spaces(colon + 1));
  if (const auto known = leads_.find(text); known != leads_.end()) return &known->second;
  if (leads_.size() == kMostLeads || fields_.names().size() == FieldMap::kMaxFields) return nullptr;
  auto& [own_text, lead] = *leads_.try_emplace(std::string(text)).first;
  lead.text = own_text;
  lead.slot = fields_.find(json_unquoted({key, past_key})).slot;
  std::memcpy(lead.head.data(), text.data(), std::min(text.size(), sizeof lead.head));
  std::memset(lead.mask.data(), 0xFF, std::min(text.size(), sizeof lead.mask));
  return &lead;
}

[[gnu::always_inline]] inline const char* JsonBlockReader::read_value(const char* at,
                                                                      std::size_t slot,
                                                                      RecordBlock& block) {
  using Kind = Cell::Kind;
  const bool is_wanted = slot != FieldMap::kUnwanted;
  const auto put = [&](const char* end, RecordBlock::Piece piece) {
    return block.put(slot, piece) ? end : nullptr;
  };
  if (*at == '"') {
    bool has_escapes = false;
    const char* const end = scanner_.string(at, has_escapes);
    if (end == nullptr || !is_wanted) return end;
    std::string_view text(at + 1, end - 1);
    if (has_escapes) text = block.keep_scratch(unescape_json(text, block.scratch()));
    return put(end, RecordBlock::Piece::of(Kind::string, text));
  }
  if (*at <= '9') {
    const char* const end = JsonLineScanner::number(at);
    if (end == nullptr || !is_wanted) return end;
    return put(end, RecordBlock::Piece::of(Kind::number, {at, end}));
  }
  const bool is_nested = *at == '{' || *at == '[';
  const char* const end = is_nested ? scanner_.nested(at, is_wanted) : JsonLineScanner::word(at);
  if (end == nullptr || !is_wanted) return end;
  if (*at == 'n') return put(end, {.kind = Kind::no_value});
  RecordBlock::Piece piece =
      RecordBlock::Piece::of(is_nested ? Kind::nested : Kind::boolean, {at, end});
  piece.form = is_nested ? scanner_.form() : piece.form;
  return put(end, piece);
}

inline const char* JsonBlockReader::read_record(const char* at, const char* end,
                                                RecordBlock& block) {
  for (Lead* lead = &before_first_;;) {
    if (lead->next == nullptr || !lead->next->is_at(at, end)) {
      const bool is_first = lead == &before_first_;
      if (const char* mark = JsonLineScanner::past_spaces(at); *mark == '}' && !is_first) {
        mark = JsonLineScanner::past_spaces(mark + 1);
        return *mark == '\n' ? mark + 1 : nullptr;
      }
      lead->next = find_lead(at, is_first ? '{' : ',');
      if (lead->next == nullptr) return nullptr;
    }
    lead = lead->next;
    at += lead->text.size();
    if (*at == ' ') at = JsonLineScanner::past_spaces(at);
    at = read_value(at, lead->slot, block);
    if (at == nullptr) return nullptr;
  }
}

void JsonBlockReader::read(const RecordBlock::Start& start, RecordBlock& block) {
  block.fill(start, [&](std::string_view lines) {
    scanner_.begin(lines);
    for (const char* at = lines.begin(); at != lines.end() && block.has_room();) {
      at = read_record(at, lines.end(), block);
      if (at == nullptr) return false;
      block.end_row(at);
    }
    return true;
  });
}

}  // namespace whilst
