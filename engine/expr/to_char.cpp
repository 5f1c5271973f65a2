// PostgreSQL's to_char, to_date and to_timestamp. Those of times are macros over strftime and
// strptime.

#include <fmt/core.h>

#include "engine/expr/scalar.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

struct TemplateField {
  std::string_view name;
  std::string_view code;
  /// Blanks pad a name to this width.
  int width = 0;
};

// Where one name begins another, the longer is first.
constexpr auto kTemplateFields = std::to_array<TemplateField>({
    {"YYYY", "Y"},     {"IYYY", "G"}, {"YY", "y"},  {"MONTH", "B", 9}, {"MON", "b"},
    {"MM", "m"},       {"DDD", "j"},  {"DD", "d"},  {"DAY", "A", 9},   {"DY", "a"},
    {"HH24", "H"},     {"HH12", "I"}, {"HH", "I"},  {"MI", "M"},       {"SSSS", ""},
    {"SS", "S"},       {"MS", "3f"},  {"US", "6f"}, {"FF3", "3f"},     {"FF6", "6f"},
    {"AM", "p"},       {"PM", "p"},   {"IW", "V"},  {"IDDD", ""},      {"ID", "u"},
    {"TZH:TZM", ":z"}, {"TZ", "Z"},   {"Q", "Q"},   {"D", "D"},        {"WW", ""},
    {"W", ""},         {"CC", ""},    {"J", ""},    {"RM", ""},        {"OF", ""},
    {"TH", ""},        {"FF", ""},    {"Y", ""},    {"I", ""},         {"BC", ""},
    {"AD", ""},        {"A.M.", ""},  {"P.M.", ""}, {"TM", ""},        {"FX", ""},
});

/// A field as it was written, or with no field a text that stands for itself.
struct TemplatePart {
  const TemplateField* field;
  std::string text;
  bool is_trimmed = false;
};

std::vector<TemplatePart> parts_of_template(const Expr& given) {
  if (!is_literal(given) || given.type() != Type::string)
    throw QueryError("a template is a constant, as in 'YYYY-MM-DD HH24:MI'");
  std::vector<TemplatePart> parts;
  bool is_quoted = false;
  for (std::string_view rest = given.node().value.string(); !rest.empty();) {
    const auto begins = [&](std::string_view name) {
      return !is_quoted && same_name(rest.substr(0, name.size()), name);
    };
    const bool is_trimmed = begins("FM");
    rest.remove_prefix(is_trimmed ? 2 : 0);
    const auto* field = std::ranges::find_if(kTemplateFields, begins, &TemplateField::name);
    const std::string_view text =
        rest.substr(0, field == kTemplateFields.end() ? 1 : field->name.size());
    rest.remove_prefix(text.size());
    if (text == "\"") {
      is_quoted = !is_quoted;
    } else if (field == kTemplateFields.end()) {
      parts.push_back({nullptr, text == "%" ? "%%" : std::string(text)});
    } else if (field->code.empty()) {
      throw QueryError(fmt::format(
          "a template has no field {}; put plain text in \"double quotes\"", quote(text)));
    } else {
      parts.push_back({field, std::string(text), is_trimmed});
    }
  }
  return parts;
}

/// Nothing where one code of strftime says it all. A name has the letter case of its field.
std::optional<Expr> computed_part(const TemplatePart& part, const Expr& time) {
  const std::string_view code = part.field->code;
  if (code == "Q") return call("quarter", {time});
  if (code == "D") return call("dow", {time}) + 1;
  if (std::string_view("BbAapZ").find(code) == std::string_view::npos) return std::nullopt;
  Expr name = call("strftime", {time, "%" + std::string(code)});
  const auto is_lower = [&](std::size_t at) { return part.text[at] >= 'a'; };
  if (is_lower(0) || !is_lower(1)) name = call(is_lower(0) ? "lower" : "upper", {name});
  return part.is_trimmed || part.field->width == 0 ? name : call("rpad", {name, part.field->width});
}

Expr time_to_char(const Expr& time, const Expr& format) {
  std::vector<Expr> pieces;
  std::string pattern;
  for (const TemplatePart& part : parts_of_template(format)) {
    if (part.field == nullptr) {
      pattern += part.text;
    } else if (const std::optional<Expr> computed = computed_part(part, time)) {
      pieces.insert(pieces.end(),
                    {call("strftime", {time, std::exchange(pattern, {})}), *computed});
    } else {
      const bool drops_zeros = part.is_trimmed && part.field->code.size() == 1;
      pattern.append(drops_zeros ? "%-" : "%").append(part.field->code);
    }
  }
  pieces.push_back(call("strftime", {time, pattern}));
  return pieces.size() == 1 ? pieces[0] : call("||", pieces);
}

Expr time_from_chars(const Expr& text, const Expr& format) {
  std::string pattern;
  for (const TemplatePart& part : parts_of_template(format)) {
    const std::string_view code = part.field == nullptr ? "" : part.field->code;
    if (code == "Q" || code == "D") throw QueryError(quote(part.text) + " cannot be read");
    pattern += code.empty() ? part.text : '%' + std::string(1, code.back());
  }
  return call("strptime", {text, pattern});
}

/// Of 9, 0, `,` and `.`, perhaps after FM.
class NumberTemplate {
 public:
  explicit NumberTemplate(std::string_view text) : is_trimmed_(same_name(text.substr(0, 2), "FM")) {
    text.remove_prefix(is_trimmed_ ? 2 : 0);
    whole_ = text.substr(0, text.find('.'));
    has_point_ = whole_.size() < text.size();
    fraction_ = text.substr(whole_.size() + (has_point_ ? 1 : 0));
    if (whole_.find_first_not_of("90,") != std::string::npos ||
        fraction_.find_first_not_of("90") != std::string::npos) {
      throw QueryError("the template of a number has only 9, 0, `,` and `.`, as in 'FM9,990.00'");
    }
  }

  std::string format(Decimal number) const {
    const auto places = static_cast<int>(fraction_.size());
    const std::optional<Decimal> rounded =
        places > Decimal::kMaxDigits ? std::nullopt : number.with_scale(places);
    if (!rounded) throw QueryError("the number has too many digits for its template");
    const bool is_negative = rounded->units() < 0;
    std::string digits = fmt::format("{:0>{}}", is_negative ? -rounded->units() : rounded->units(),
                                     std::max(places, 1));
    std::string fraction = digits.substr(digits.size() - fraction_.size());
    digits.resize(digits.size() - fraction_.size());
    if (digits == "0" && has_point_) digits.clear();
    const std::size_t room =
        whole_.size() - static_cast<std::size_t>(std::ranges::count(whole_, ','));
    if (digits.size() > room) {
      digits.assign(room, '#');
      fraction.assign(fraction.size(), '#');
    }
    while (is_trimmed_ && fraction.ends_with('0') &&
           fraction_.find('0', fraction.size() - 1) == std::string::npos)
      fraction.pop_back();
    const std::string whole = (is_negative ? "-" : "") + grouped(digits);
    return fmt::format("{:>{}}{}{}", whole, is_trimmed_ ? 0 : whole_.size() + 1,
                       has_point_ ? "." : "", fraction);
  }

 private:
  /// With the template's commas, and zeros from its first 0 on.
  std::string grouped(std::string digits) const {
    std::string text;
    for (std::size_t at = whole_.size(); at-- > 0;) {
      if (digits.empty() && whole_.find('0') > at) break;
      const bool takes_digit = whole_[at] != ',' && !digits.empty();
      const char padding = whole_[at] == ',' ? ',' : '0';
      text.insert(0, 1, takes_digit ? digits.back() : padding);
      if (takes_digit) digits.pop_back();
    }
    return text;
  }

  bool is_trimmed_;
  bool has_point_;
  std::string whole_;
  std::string fraction_;
};

std::string number_to_char(std::string_view digits, const NumberTemplate& format) {
  const std::optional<Decimal> number = Decimal::parse(digits);
  if (!number) throw QueryError(quote(digits) + " has no digits that a template can show");
  return format.format(*number);
}

}  // namespace

void add_to_char(FunctionTable& table) {
  using Args = const std::vector<Expr>&;
  add_scalar(table, "number to_char", number_to_char, kCanFail);
  table.add_generic("to_char", 2, 2, [](Args args) {
    if (args[0].type() == Type::null || !common_type(args[0].type(), Type::real))
      return time_to_char(args[0], args[1]);
    return call("number to_char", {cast(args[0], Type::string), args[1]});
  });
  table.add_generic("to_date", 2, 2,
                    [](Args args) { return cast(time_from_chars(args[0], args[1]), Type::date); });
  table.add_form("to_timestamp", 2, [](Args args) { return time_from_chars(args[0], args[1]); });
}

}  // namespace whilst
