#include "adapters/formats/values/spellings.hpp"

#include <array>

#include "engine/text/numbers.hpp"
#include "engine/text/scanner.hpp"

namespace whilst {
namespace {

bool is_any_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return same_name(text, word); });
}

bool take_group_mark(Scanner& text, char decimal_mark) {
  return text.take(decimal_mark == '.' ? ',' : '.') || text.take('\'') || text.take(' ') ||
         text.take("\u00A0") || text.take("\u202F");
}

/// As an IPv4 address such as 192.168.100.200 has.
bool has_four_octets(std::string_view text) {
  Scanner parts(text);
  const auto take_octet = [&] { return parts.take_number(3).value_or(256) < 256; };
  bool has_them = take_octet();
  for (int i = 0; i < 3; ++i) has_them = has_them && parts.take('.') && take_octet();
  return has_them && parts.at_end();
}

}  // namespace

bool is_not_finite(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return is_any_word(text, {"NaN", "Inf", "Infinity"});
}

bool is_total_word(std::string_view text) {
  text = trim(text);
  if (text.ends_with(':')) text.remove_suffix(1);
  return is_any_word(text, {"Total", "Totals", "Grand Total"});
}

bool respell_number(std::string_view text, char mark, std::string& plain) {
  Scanner rest(text);
  plain.clear();
  if (rest.take('-') || rest.take("\u2212")) plain.push_back('-');
  if (plain.empty() && rest.take('+')) plain.push_back('+');
  const std::string_view first = rest.take_digits();
  plain += first;
  const bool may_be_grouped = !first.empty() && first.size() <= 3 && first[0] != '0';
  while (may_be_grouped && take_group_mark(rest, mark)) {
    const std::string_view group = rest.take_digits();
    if (group.size() != 3) return false;
    plain += group;
  }
  if (rest.take(mark)) {
    if (!rest.at_digit()) return false;
    plain.push_back('.');
    plain += rest.take_digits();
  }
  if (rest.at_end()) return !plain.empty() && is_digit(plain.back());
  if (!Scanner(rest).take("e")) return false;
  plain += rest.rest();
  return parse_scaled(plain, 1).status != Parsed::Status::invalid;
}

NumberReadings::NumberReadings(std::string_view text) {
  std::string by_point;
  std::string by_comma;
  with_point = respell_number(text, '.', by_point);
  with_comma = respell_number(text, ',', by_comma) && !has_four_octets(text);
  differ = with_point && with_comma && by_point != by_comma;
}

std::string without_signs(std::string_view text) {
  std::string bare(text);
  for (const std::string_view sign : {"$", "€", "£", "¥", "₹", "%", "(", ")"}) {
    if (const std::size_t at = bare.find(sign); at != std::string::npos)
      bare.erase(at, sign.size());
  }
  return std::string(trim(bare));
}

}  // namespace whilst
