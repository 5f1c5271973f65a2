#include <fmt/core.h>
#include <re2/re2.h>

#include "engine/expr/pattern.hpp"
#include "engine/expr/scalar.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Text = std::string_view;

constexpr const char* kFlags =
    "the flags are 'g', 'i', 'c' and 's'; others go in the pattern, as (?m) does";

/// `%` is any run, `_` any one character, and a backslash makes the next character plain. Only the
/// latest `%` is ever retried, so the time is at most the product of the lengths.
bool matches_like(std::string_view text, std::string_view pattern) {
  std::size_t t = 0;
  std::size_t p = 0;
  std::size_t retry_t = 0;
  std::size_t retry_p = std::string_view::npos;
  while (t < text.size()) {
    const bool more = p < pattern.size();
    const std::size_t plain = p + 1 < pattern.size() && pattern[p] == '\\' ? p + 1 : p;
    if (more && pattern[p] == '%') {
      retry_p = ++p;
      retry_t = t;
    } else if (more && pattern[p] == '_') {
      t = next_character(text, t);
      ++p;
    } else if (more && pattern[plain] == text[t]) {
      ++t;
      p = plain + 1;
    } else if (retry_p != std::string_view::npos) {
      t = retry_t = next_character(text, retry_t);
      p = retry_p;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', p) == std::string_view::npos;
}

/// A pattern of LIKE. Most are one plain text, with or without a `%` on each side.
class Like {
 public:
  explicit Like(Text pattern) : pattern_(pattern), plain_(pattern_) {
    is_open_at_start_ = plain_.starts_with('%');
    if (is_open_at_start_) plain_.remove_prefix(1);
    is_open_at_end_ = plain_.ends_with('%');
    if (is_open_at_end_) plain_.remove_suffix(1);
    is_plain_ = plain_.find_first_of("%_\\") == Text::npos;
  }
  Like(const Like&) = delete;
  Like& operator=(const Like&) = delete;
  ~Like() = default;

  bool matches(Text text) const {
    if (!is_plain_) return matches_like(text, pattern_);
    if (!is_open_at_start_) return is_open_at_end_ ? text.starts_with(plain_) : text == plain_;
    return is_open_at_end_ ? text.find(plain_) != Text::npos : text.ends_with(plain_);
  }

 private:
  std::string pattern_;
  Text plain_;
  bool is_open_at_start_;
  bool is_open_at_end_;
  bool is_plain_;
};

Column like(Call& call) {
  const Column texts = call.arg(0);
  const Column patterns = call.arg(1);
  const Mask nulls = either_null(texts, patterns);
  const Value* const constant = call.constant(1);
  const Like usual(constant != nullptr && !constant->is_null() ? constant->string() : "");
  Buffer<std::int64_t> results(call.size(), 0);
  for (std::size_t row = 0; row < call.size(); ++row) {
    if (!nulls.empty() && nulls[row] != 0) continue;
    results[row] = static_cast<std::int64_t>(
        constant != nullptr ? usual.matches(texts.string(row))
                            : matches_like(texts.string(row), patterns.string(row)));
  }
  return {Type::boolean, results.share(), nulls};
}

Expr bind_ilike(const std::vector<Expr>& args) {
  return call("LIKE", {call("lower", {args[0]}), call("lower", {args[1]})});
}

/// The same pattern with a backslash as its escape character.
std::string like_escape(Text pattern, Text escape) {
  if (!escape.empty() && next_character(escape, 0) != escape.size())
    throw QueryError("ESCAPE takes one character, or none");
  std::string result;
  while (!pattern.empty()) {
    const bool escapes = !escape.empty() && pattern.starts_with(escape);
    pattern.remove_prefix(escapes ? escape.size() : 0);
    if (pattern.empty()) throw QueryError("a pattern cannot end in its escape character");
    if (escapes || pattern[0] == '\\') result += '\\';
    result += pattern[0];
    pattern.remove_prefix(1);
  }
  return result;
}

/// SQL's own regular expressions have `%` and `_`, match the whole text, and take `.` as it is.
std::string regexp_of_similar(Text pattern) {
  std::string result = "(?s)^(?:";
  bool in_class = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char next = pattern[at];
    in_class = next == '[' || (in_class && next != ']');
    if (next == '\\') {
      result += pattern.substr(at++, 2);
    } else if (!in_class && (next == '%' || next == '_')) {
      result += next == '%' ? ".*" : ".";
    } else {
      result.append(!in_class && Text(".^$").find(next) != Text::npos ? "\\" : "") += next;
    }
  }
  return result + ")$";
}

/// All but `g` become part of the pattern.
Expr pattern_with_flags(const Expr& pattern, const Expr& flags) {
  if (!is_literal(flags) || flags.type() != Type::string)
    throw QueryError("the flags of a pattern must be a constant");
  const std::string& letters = flags.node().value.string();
  if (letters.find_first_not_of("gics") != std::string::npos) throw QueryError(kFlags);
  const std::size_t last_case = letters.find_last_of("ic");
  const std::string modes =
      std::string(last_case != std::string::npos && letters[last_case] == 'i' ? "i" : "") +
      (letters.find('s') != std::string::npos ? "s" : "");
  return modes.empty() ? pattern : call("||", {"(?" + modes + ")", pattern});
}

void add_matching(FunctionTable& table) {
  using Args = const std::vector<Expr>&;
  for (const Text name : {"~", "~*", "!~", "!~*"}) {
    table.add_generic(name, 2, 2, [name](Args args) {
      const Expr matches =
          call("regexp_matches", {args[0], args[1], name.ends_with('*') ? "i" : ""});
      return name.starts_with('!') ? !matches : matches;
    });
  }
  table.add_form("regexp_matches", 3, [](Args args) {
    return call("regexp_matches", {args[0], pattern_with_flags(args[1], args[2])});
  });
  table.add_alias("regexp_like", "regexp_matches");
  add_scalar(table, "like_escape", like_escape, kCanFail);
  add_scalar(table, "similar pattern", regexp_of_similar);
  table.add_generic("SIMILAR TO", 2, 2, [](Args args) {
    return call("regexp_matches", {args[0], call("similar pattern", {args[1]})});
  });
}

bool regexp_matches(Text text, const Pattern& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern.compiled());
}

/// A thread has a few, for the patterns that it has used last.
MatchMemo& memo_of(const Pattern& pattern) {
  thread_local std::array<MatchMemo, 4> memos;
  thread_local std::size_t replaced = 0;
  auto* const own =
      std::ranges::find_if(memos, [&](const MatchMemo& memo) { return memo.is_of(pattern); });
  return own != memos.end() ? *own : memos.at(replaced++ % memos.size());
}

Column regexp_extract(Call& call) {
  const bool has_group = call.arity() > 2;
  const Pattern* last = nullptr;
  MatchMemo* memo = nullptr;
  return scalar::apply_to_rows(
      call, [&](const Column* args, std::size_t row, ColumnBuilder& result) {
        if (memo == nullptr || call.constant(1) == nullptr) {
          last = &scalar::prepared<Pattern>(args[1].string(row));
          memo = &memo_of(*last);
          memo->turn_to(*last, args[0]);
        }
        const std::int64_t group = has_group ? args[2].integer(row) : 0;
        last->check_group(group);
        if (const auto part = memo->extract(args[0].string(row), static_cast<std::size_t>(group)))
          result.add_string(*part);
      });
}

/// Refuses before the work is done. A group in the replacement is at most as long as its match.
void check_growth(Text text, const Pattern& pattern, Text replacement) {
  const auto groups = static_cast<std::size_t>(std::ranges::count(replacement, '\\'));
  const auto most_bytes = [&](std::size_t matches) {
    return text.size() * (1 + groups) + matches * replacement.size();
  };
  if (most_bytes(text.size() + 1) <= Column::kMaxStringBytes) return;
  std::string rest(text);
  if (most_bytes(static_cast<std::size_t>(RE2::GlobalReplace(&rest, pattern.compiled(), ""))) >
      Column::kMaxStringBytes) {
    throw QueryError("the string could be past the limit of 256 MiB");
  }
}

std::string regexp_replace(Text text, const Pattern& pattern, Text replacement, Text flags) {
  const re2::StringPiece rewrite(replacement.data(), replacement.size());
  if (std::string error; !pattern.compiled().CheckRewriteString(rewrite, &error)) {
    throw QueryError(fmt::format("{} is not a replacement: {}", quote(replacement), error));
  }
  if (const std::size_t other = flags.find_first_not_of("gc"); other != Text::npos) {
    const std::string with_mode =
        fmt::format("(?{}){}", flags[other], pattern.compiled().pattern());
    if (flags[other] != 'i' && flags[other] != 's') throw QueryError(kFlags);
    return regexp_replace(text, scalar::prepared<Pattern>(with_mode), replacement,
                          std::string(flags).erase(other, 1));
  }
  std::string result(text);
  if (flags.find('g') == Text::npos) {
    RE2::Replace(&result, pattern.compiled(), rewrite);
  } else {
    check_growth(text, pattern, replacement);
    RE2::GlobalReplace(&result, pattern.compiled(), rewrite);
  }
  return result;
}

}  // namespace

void add_pattern_functions(FunctionTable& table) {
  table.add({Type::string, Type::string}, {"LIKE", Function::Notation::infix, Type::boolean, like});
  table.add_generic("ILIKE", 2, 2, bind_ilike);
  add_scalar(table, "regexp_matches", regexp_matches);
  const FunctionTable::Check check = scalar::Parameter<const Pattern&>::kCheck;
  Function extract{.name = "regexp_extract", .result = Type::string, .kernel = regexp_extract};
  table.add({Type::string, Type::string}, extract, {nullptr, check});
  extract.can_fail = true;
  table.add({Type::string, Type::string, Type::integer}, extract, {nullptr, check, nullptr});
  add_scalar(
      table, "regexp_replace",
      +[](Text text, const Pattern& pattern, Text replacement) {
        return regexp_replace(text, pattern, replacement, "");
      },
      kCanFail);
  add_scalar(table, "regexp_replace", regexp_replace, kCanFail);
  add_matching(table);
}

}  // namespace whilst
