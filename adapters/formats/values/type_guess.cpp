#include "adapters/formats/values/type_guess.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/text/decimals.hpp"
#include "engine/text/scanner.hpp"

namespace whilst {
namespace {

/// C's "%.17g" gives more digits than a DOUBLE needs, and far more decimals than an amount has.
bool survives_double(std::string_view number, std::size_t decimals) {
  constexpr std::size_t kMostDecimalsOfAmount = 6;
  const double value = parse_real(number).value_or(0);
  return number_key(number) == number_key(fmt::to_string(value)) ||
         (decimals > kMostDecimalsOfAmount &&
          number_key(number) == number_key(fmt::format("{:.17g}", value)));
}

/// A leading zero marks a code, such as 007.
bool is_code(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && is_digit(text[1]);
}

}  // namespace

unsigned TypeGuess::classify_number(std::string_view text) {
  Scanner rest(text);
  rest.take('-');
  if (is_code(rest.rest())) return kText;
  const std::string_view whole = rest.take_digits();
  const bool has_point = rest.take('.');
  const std::string_view fraction = rest.take_digits();
  if ((whole.empty() && fraction.empty()) || (!rest.at_end() && !parse_real(text))) return kText;

  const std::int64_t exponent =
      rest.at_end() ? 0 : parse_integer(rest.rest().substr(1)).value_or(0) % 1000;
  whole_digits_ = std::max(whole_digits_, std::ssize(whole) + exponent);
  decimals_ = std::max(decimals_, std::ssize(fraction) - exponent);
  // Whoever writes an exponent means a DOUBLE.
  if (!rest.at_end()) return kFraction | kNotWhole;
  const bool is_whole = fraction.find_first_not_of('0') == std::string_view::npos;
  unsigned sort = (has_point ? kFraction : kInteger) | (is_whole ? 0U : unsigned{kNotWhole});
  if (whole.size() + fraction.size() <= kDigitsOfDouble) return sort;
  if (is_whole && !parse_integer(text)) sort |= kLongInteger;
  if (!has_point && whole.size() > kDigitsOfDouble) return sort | kPastDouble | kWholePastDouble;
  return survives_double(text, fraction.size()) ? sort : sort | kPastDouble;
}

unsigned TypeGuess::classify(const Cell& cell, const CellReader& reader) {
  if (cell.kind == Cell::Kind::number) return classify_number(cell.text);
  if (cell.kind == Cell::Kind::boolean) return kBoolean;
  if (cell.kind == Cell::Kind::nested) return kNested;
  const std::string_view text = trim(cell.text);
  if (cell.kind == Cell::Kind::text) {
    if (cell.text.empty()) return kEmpty;
    const std::string_view number = reader.number(cell);
    const bool is_spaced = number.size() < text.size() && !reader.has_given_mark() &&
                           text.find(' ') != std::string_view::npos;
    if (const unsigned sort = classify_number(number); sort != kText)
      return is_spaced ? sort | kSpaced : sort;
    if (same_name(text, "true") || same_name(text, "false")) return kBoolean;
  }
  if (is_not_finite(text)) return kNotFinite;
  if (reader.times().looks_like_time(text)) return kTimestamp;
  return is_null_word(text) ? kNullWord : kText;
}

void TypeGuess::add(const Cell& cell, std::int64_t line, const CellReader& reader) {
  const unsigned sort = classify(cell, reader);
  seen_ |= sort;
  if ((sort & (kInteger | kFraction | kTimestamp)) != 0) ++typed_;
  if ((sort & (kSpaced | kLongInteger)) != 0 && !amount_) amount_ = {line, std::string(cell.text)};
  if (sort == kText) add_text(cell, line);
}

void TypeGuess::add_text(const Cell& cell, std::int64_t line) {
  const std::string_view text = trim(cell.text);
  if (commas_ == texts_ && cell.kind == Cell::Kind::text &&
      text.find(',') != std::string_view::npos && NumberReadings(text).is_number())
    ++commas_;
  if (amounts_ == texts_ && !is_code(text) && is_amount(text)) {
    ++amounts_;
    const bool is_odder = !amount_ || parse_real(amount_->text) ||
                          (is_plain_amount(amount_->text) && !is_plain_amount(text));
    if (is_odder) amount_ = {line, std::string(text)};
  }
  ++texts_;
  // Digits alone are a code, which belongs among numbers and stays text.
  if (!first_text_ && !std::ranges::all_of(text, is_digit))
    first_text_ = {line, std::string(cell.text)};
}

bool TypeGuess::would_hold(const Cell& cell, const CellReader& reader) const {
  if (cell.is_null() || (seen_ & kNested) != 0) return true;
  if (has_text()) return cell.kind != Cell::Kind::nested;
  TypeGuess wider;
  wider.merge(*this);
  wider.seen_ |= wider.classify(cell, reader);
  return wider.type() == type();
}

void TypeGuess::merge(const TypeGuess& other) {
  seen_ |= other.seen_;
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  decimals_ = std::max(decimals_, other.decimals_);
}

Type TypeGuess::type_of_numbers() const {
  const auto has = [&](unsigned sorts) { return (seen_ & sorts) != 0; };
  if (has(kSpaced) && !has(kFraction)) return Type::string;
  if (!has(kFraction | kNotFinite | kLongInteger)) return Type::integer;
  if (!has(kPastDouble)) return has(kInteger | kFraction) ? Type::real : Type::string;
  if (!has(kNotFinite) && !has(kNotWhole | kLongInteger)) return Type::integer;
  if (!has(kNotFinite) && whole_digits_ + decimals_ <= Decimal::kMaxDigits)
    return decimal_type(Decimal::kMaxDigits, static_cast<int>(decimals_));
  // No type of number holds them all. Ids need their digits, and measurements their arithmetic.
  return has(kWholePastDouble) ? Type::string : Type::real;
}

Type TypeGuess::type() const {
  const unsigned seen = seen_ & ~unsigned{kEmpty | kNullWord};
  if (seen_ == 0) return Type::null;
  if ((seen & kNested) != 0) return Type::json;
  if (seen == kBoolean) return Type::boolean;
  if (seen == kTimestamp) return Type::timestamp;
  return seen == 0 || (seen & (kBoolean | kTimestamp | kText)) != 0 ? Type::string
                                                                    : type_of_numbers();
}

std::optional<TypeGuess::Example> TypeGuess::stray() const {
  return typed_ > texts_ || commas_ == texts_ ? first_text_ : std::nullopt;
}

std::optional<TypeGuess::Example> TypeGuess::amount() const {
  const bool are_all = amounts_ == texts_ && (seen_ & (kBoolean | kTimestamp)) == 0;
  return are_all && type() == Type::string ? amount_ : std::nullopt;
}

bool TypeGuess::would_keep(const Cell& cell, Type type, const CellReader& reader) {
  const bool is_number = type == Type::integer || type == Type::real || is_decimal(type);
  if (!is_number && type != Type::boolean) return true;
  const bool is_short_and_plain = cell.kind != Cell::Kind::string &&
                                  cell.text.size() <= kDigitsOfDouble && !cell.text.empty() &&
                                  cell.text[0] >= '1' && cell.text[0] <= '9' &&
                                  cell.text.find(' ') == std::string_view::npos;
  if (is_number && is_short_and_plain) return true;
  const unsigned sort = cell.is_null() ? 0 : TypeGuess().classify(cell, reader);
  return (sort & kText) == 0 && (type != Type::real || (sort & kPastDouble) == 0) &&
         (type != Type::integer || (sort & kSpaced) == 0) &&
         (is_number || (sort & (kInteger | kFraction)) == 0);
}

}  // namespace whilst
