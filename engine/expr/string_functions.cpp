// Positions and lengths count characters, from 1.

#include <fmt/core.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <boost/uuid/detail/md5.hpp>

#include "engine/base/wide_time.hpp"
#include "engine/expr/scalar.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Int = std::int64_t;
using Text = std::string_view;

constexpr std::size_t kNone = Text::npos;

Int length(Text text) {
  std::uint32_t count = 0;
  for (const char c : text) count += is_continuation(c) ? 0 : 1;
  return count;
}

/// The bytes of the first `count` characters, or of all if there are fewer.
std::size_t bytes_of(Text text, WideTime count) {
  std::size_t at = 0;
  for (; count > 0 && at < text.size(); --count) at = next_character(text, at);
  return at;
}

/// Before it is made, so that a wild count costs no memory.
void check_size(WideTime bytes) {
  if (bytes > WideTime{Column::kMaxStringBytes})
    throw QueryError("a string would be past the limit of 256 MiB");
}

/// The first character, and its bytes. A byte that is not UTF-8 counts as a character 0.
std::pair<utf8proc_int32_t, std::size_t> first_character(Text text) {
  utf8proc_int32_t character = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                     std::ssize(text), &character);
  return {std::max(character, 0), static_cast<std::size_t>(std::max<Int>(size, 1))};
}

template <utf8proc_int32_t (*change)(utf8proc_int32_t)>
std::string change_case(Text text) {
  static const auto kAscii = [] {
    std::array<char, 128> changed{};
    for (std::size_t c = 0; c < changed.size(); ++c)
      changed[c] = static_cast<char>(change(static_cast<utf8proc_int32_t>(c)));
    return changed;
  }();
  std::string result(text.begin(),
                     std::ranges::find_if(text, [](unsigned char c) { return c >= 128; }));
  for (char& c : result) c = kAscii[static_cast<unsigned char>(c)];
  text.remove_prefix(result.size());
  while (!text.empty()) {
    const auto [character, size] = first_character(text);
    std::array<utf8proc_uint8_t, 4> bytes{static_cast<utf8proc_uint8_t>(text[0])};
    result.append(bytes.begin(),
                  bytes.begin() +
                      (character == 0 ? 1 : utf8proc_encode_char(change(character), bytes.data())));
    text.remove_prefix(size);
  }
  return result;
}

Text trim_left(Text text, Text characters) {
  while (!text.empty() && characters.find(text.substr(0, next_character(text, 0))) != kNone) {
    text.remove_prefix(next_character(text, 0));
  }
  return text;
}

Text trim_right(Text text, Text characters) {
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && is_continuation(text[last])) --last;
    if (characters.find(text.substr(last)) == kNone) break;
    text = text.substr(0, last);
  }
  return text;
}

Text trim_both(Text text, Text characters) {
  return trim_left(trim_right(text, characters), characters);
}

template <Text (*trim)(Text, Text)>
void add_trim(FunctionTable& table, const char* name) {
  add_scalar(table, name, +[](Text text) { return trim(text, " "); });
  add_scalar(table, name, trim);
}

Text rest_from(Text text, Int first) { return text.substr(bytes_of(text, WideTime{first} - 1)); }

Text substring(Text text, Int first, Int count) {
  return rest_from(text.substr(0, bytes_of(text, WideTime{first} - 1 + count)), first);
}

/// A negative count leaves out that many from the other end.
Text left(Text text, Int count) {
  return text.substr(0, bytes_of(text, count < 0 ? length(text) + count : count));
}

Text right(Text text, Int count) {
  return text.substr(bytes_of(text, (count < 0 ? 0 : length(text)) - WideTime{count}));
}

Int position(Text text, Text part) {
  const std::size_t found = text.find(part);
  return found == kNone ? 0 : length(text.substr(0, found)) + 1;
}

/// An empty one is nowhere.
std::size_t find_delimiter(Text text, Text delimiter) {
  if (delimiter.size() == 1) return text.find(delimiter[0]);
  return delimiter.empty() ? kNone : text.find(delimiter);
}

Int count_delimiters(Text text, Text delimiter) {
  Int count = 0;
  for (std::size_t at = 0; (at = find_delimiter(text, delimiter)) != kNone; ++count)
    text.remove_prefix(at + delimiter.size());
  return count;
}

/// A negative number counts from the end.
Text split_part(Text text, Text delimiter, Int number) {
  Int before = number < 0 ? count_delimiters(text, delimiter) + 1 + number : number - 1;
  std::size_t end = find_delimiter(text, delimiter);
  for (; before > 0 && end != kNone; --before) {
    text.remove_prefix(end + delimiter.size());
    end = find_delimiter(text, delimiter);
  }
  return before == 0 ? text.substr(0, end) : "";
}

std::string replace(Text text, Text from, Text to) {
  if (to.size() > from.size())
    check_size(WideTime{count_delimiters(text, from)} * (std::ssize(to) - std::ssize(from)) +
               text.size());
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; (at = find_delimiter(text, from)) != kNone;
       text.remove_prefix(at + from.size()))
    result.append(text.substr(0, at)).append(to);
  return std::move(result.append(text));
}

std::string repeat(Text text, Int times) {
  check_size(WideTime{times} * std::ssize(text));
  std::string result;
  for (; times > 0 && !text.empty(); --times) result += text;
  return result;
}

template <bool kOnLeft>
std::string pad(Text text, Int width, Text fill) {
  const Int missing = std::max<Int>(width, 0) - length(text);
  if (missing <= 0 || length(fill) == 0) return std::string(text.substr(0, bytes_of(text, width)));
  const std::string padding =
      repeat(fill, missing / length(fill)).append(left(fill, missing % length(fill)));
  return kOnLeft ? padding + std::string(text) : std::string(text) + padding;
}

template <bool kOnLeft>
void add_pad(FunctionTable& table, const char* name) {
  add_scalar(
      table, name, +[](Text text, Int width) { return pad<kOnLeft>(text, width, " "); }, kCanFail);
  add_scalar(table, name, pad<kOnLeft>, kCanFail);
}

std::string reverse(Text text) {
  std::string result(text.size(), '\0');
  for (std::size_t at = 0, next = 0; at < text.size(); at = next) {
    next = next_character(text, at);
    text.copy(&result[text.size() - next], next - at, at);
  }
  return result;
}

/// Each character of `from` becomes the one in its place in `to`, or goes if there is none.
std::string translate(Text text, Text from, Text to) {
  std::string result;
  for (std::size_t at = 0, next = 0; at < text.size(); at = next) {
    next = next_character(text, at);
    const Text character = text.substr(at, next - at);
    const Int place = position(from, character);
    result += place == 0 ? character : substring(to, place, 1);
  }
  return result;
}

std::string character_numbered(Int code) {
  if (code <= 0 || code > INT32_MAX ||
      !utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(code)))
    throw QueryError(fmt::format("no character has the number {}", code));
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(),
          bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data())};
}

std::string initcap(Text text) {
  std::string result;
  for (bool in_word = false; !text.empty();) {
    const auto [character, size] = first_character(text);
    result += (in_word ? change_case<utf8proc_tolower>
                       : change_case<utf8proc_toupper>)(text.substr(0, size));
    const utf8proc_category_t category = utf8proc_category(character);
    in_word = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
    text.remove_prefix(size);
  }
  return result;
}

std::string md5(Text text) {
  boost::uuids::detail::md5 hash;
  hash.process_bytes(text.data(), text.size());
  boost::uuids::detail::md5::digest_type digest;
  hash.get_digest(digest);
  return fmt::format("{:0{}x}", fmt::join(digest, ""), 2 * sizeof(digest[0]));
}

/// Joins the arguments from `first` on, with the separator between them. A null is passed over
/// if `kSkipNulls`, and otherwise makes the result null.
template <bool kSkipNulls>
Column join_strings(const Call& call, std::size_t first, const Column& separator) {
  std::vector<Column> parts;
  for (std::size_t i = first; i < call.arity(); ++i) parts.push_back(call.arg(i));
  ColumnBuilder result(Type::string);
  std::string joined;
  for (std::size_t row = 0; row < call.size(); ++row) {
    joined.clear();
    std::size_t count = 0;
    for (const Column& part : parts) {
      if (part.is_null(row)) continue;
      joined.append(count++ == 0 ? "" : separator.string(row)).append(part.string(row));
    }
    if (separator.is_null(row) || (!kSkipNulls && count < parts.size())) {
      result.add_null();
    } else {
      result.add_string(joined);
    }
  }
  return result.share();
}

template <bool kSkipNulls>
Column concatenate(Call& call) {
  return join_strings<kSkipNulls>(call, 0, Column::repeat("", call.size()));
}

Column concatenate_with(Call& call) { return join_strings<true>(call, 1, call.arg(0)); }

/// They take values of any type.
void add_joining(FunctionTable& table) {
  const auto add = [&](const char* name, std::size_t least_args, Function::Notation notation,
                       Column (*kernel)(Call&)) {
    table.add_generic(name, least_args, kAnyNumber, [=](std::vector<Expr> args) {
      for (Expr& arg : args) arg = cast(arg, Type::string);
      return make_call(Function{name, notation, Type::string, kernel}, std::move(args));
    });
  };
  add("||", 2, Function::Notation::infix, concatenate<false>);
  add("concat", 1, Function::Notation::call, concatenate<true>);
  add("concat_ws", 2, Function::Notation::call, concatenate_with);
}

}  // namespace

void add_string_functions(FunctionTable& table) {
  add_joining(table);
  for (const char* name : {"length", "len", "char_length", "character_length"})
    add_scalar(table, name, length);
  add_scalar(table, "octet_length", +[](Text text) { return std::ssize(text); });
  add_scalar(table, "lower", change_case<utf8proc_tolower>);
  add_scalar(table, "upper", change_case<utf8proc_toupper>);
  for (const char* name : {"trim", "btrim"}) add_trim<trim_both>(table, name);
  add_trim<trim_left>(table, "ltrim");
  add_trim<trim_right>(table, "rtrim");
  for (const char* name : {"substr", "substring"}) {
    add_scalar(table, name, rest_from);
    add_scalar(table, name, substring);
  }
  add_scalar(table, "left", left);
  add_scalar(table, "right", right);
  add_scalar(table, "strpos", position);
  add_scalar(table, "contains", +[](Text text, Text part) { return text.find(part) != kNone; });
  add_scalar(table, "starts_with", +[](Text text, Text part) { return text.starts_with(part); });
  add_scalar(table, "ends_with", +[](Text text, Text part) { return text.ends_with(part); });
  add_scalar(table, "split_part", split_part);
  add_scalar(table, "replace", replace, kCanFail);
  add_scalar(table, "repeat", repeat, kCanFail);
  add_scalar(table, "reverse", reverse);
  add_scalar(table, "translate", translate);
  add_scalar(table, "initcap", initcap);
  add_scalar(table, "ascii", +[](Text text) { return Int{first_character(text).first}; });
  add_scalar(table, "chr", character_numbered, kCanFail);
  add_scalar(table, "bit_length", +[](Text text) { return 8 * std::ssize(text); });
  add_scalar(
      table, "to_hex", +[](Int x) { return fmt::format("{:x}", static_cast<std::uint64_t>(x)); });
  add_scalar(table, "md5", md5);
  table.add_alias("^@", "starts_with");
  add_pad<true>(table, "lpad");
  add_pad<false>(table, "rpad");
}

}  // namespace whilst
