#include "adapters/formats/type_guess.hpp"

#include <algorithm>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

TypeGuess::Sort TypeGuess::classify_number(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || (!is_digit(digits[0]) && digits[0] != '.')) return kText;
  // A leading zero marks a code, such as 007.
  if (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1])) return kText;
  if (std::ranges::all_of(digits, is_digit)) {
    constexpr std::size_t kSafeDigits = 18;
    return digits.size() <= kSafeDigits || parse_integer(text) ? kInteger : kLongInteger;
  }
  return parse_real(text) ? kFraction : kText;
}

TypeGuess::Sort TypeGuess::classify(const Cell& cell, const CellReader& reader) {
  if (cell.kind == Cell::Kind::number) return classify_number(cell.text);
  if (cell.kind == Cell::Kind::boolean) return kBoolean;
  if (cell.kind == Cell::Kind::nested) return kNested;
  const std::string_view text = trim(cell.text);
  if (cell.kind == Cell::Kind::text) {
    if (cell.text.empty()) return kEmpty;
    if (const Sort number = classify_number(reader.number(cell)); number != kText) return number;
    if (same_name(text, "true") || same_name(text, "false")) return kBoolean;
  }
  if (text == "NaN" || text == "Infinity" || text == "-Infinity") return kNotFinite;
  return reader.is_plainly_timestamp(text) ? kTimestamp : kText;
}

void TypeGuess::add(const Cell& cell, std::int64_t line, const CellReader& reader) {
  const Sort sort = classify(cell, reader);
  seen_ |= sort;
  if (sort == kInteger || sort == kFraction) ++numbers_;
  if (sort != kText) return;
  if (commas_ == texts_ && cell.kind == Cell::Kind::text && needs_decimal_mark(trim(cell.text)))
    ++commas_;
  ++texts_;
  // Digits alone are a code, such as 007, which belongs among numbers and stays text.
  if (!first_text_ && !std::ranges::all_of(cell.text, is_digit)) {
    first_text_ = {line, std::string(cell.text)};
  }
}

Type TypeGuess::type() const {
  const unsigned seen = seen_ & ~unsigned{kEmpty};
  if (seen_ == 0) return Type::null;
  if ((seen & kNested) != 0) return Type::json;
  if (seen == kBoolean) return Type::boolean;
  if (seen == kInteger) return Type::integer;
  if (seen == kTimestamp) return Type::timestamp;
  const bool only_numbers =
      (seen & ~unsigned{kInteger | kLongInteger | kFraction | kNotFinite}) == 0;
  const bool real = (seen & kFraction) != 0 || seen == (kInteger | kNotFinite);
  return only_numbers && real ? Type::real : Type::string;
}

}  // namespace whilst
