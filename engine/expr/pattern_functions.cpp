#include <fmt/core.h>
#include <re2/re2.h>

#include "engine/expr/scalar.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Text = std::string_view;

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

Expr bind_ilike(const std::vector<Expr>& args) {
  return call("LIKE", {call("lower", {args[0]}), call("lower", {args[1]})});
}

/// A regular expression. RE2 takes time in proportion to the text, whatever the pattern.
struct Pattern {
  explicit Pattern(Text text) : compiled({text.data(), text.size()}, RE2::Quiet) {
    if (compiled.ok()) return;
    throw QueryError(fmt::format("{} is not a regular expression: {}", quote(text),
                                 printable(compiled.error())));
  }

  RE2 compiled;
};

bool regexp_matches(Text text, const Pattern& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern.compiled);
}

std::optional<Text> regexp_extract(Text text, const Pattern& pattern, std::int64_t group) {
  const int groups = pattern.compiled.NumberOfCapturingGroups();
  if (group < 0 || group > groups) {
    throw QueryError(fmt::format("{} has {}, so there is no group {}",
                                 quote(pattern.compiled.pattern()),
                                 count_of(static_cast<std::size_t>(groups), "group"), group));
  }
  // RE2 gives a null pointer for a group that took no part, so the text must not have one.
  const re2::StringPiece subject(text.empty() ? "" : text.data(), text.size());
  std::vector<re2::StringPiece> parts(static_cast<std::size_t>(group) + 1);
  const bool found = pattern.compiled.Match(subject, 0, subject.size(), RE2::UNANCHORED,
                                            parts.data(), static_cast<int>(parts.size()));
  if (!found || parts.back().data() == nullptr) return std::nullopt;
  return Text(parts.back().data(), parts.back().size());
}

/// Refuses before the work is done. A group in the replacement is at most as long as its match.
void check_growth(Text text, const Pattern& pattern, Text replacement) {
  const auto groups = static_cast<std::size_t>(std::ranges::count(replacement, '\\'));
  const auto most_bytes = [&](std::size_t matches) {
    return text.size() * (1 + groups) + matches * replacement.size();
  };
  if (most_bytes(text.size() + 1) <= Column::kMaxStringBytes) return;
  std::string rest(text);
  if (most_bytes(static_cast<std::size_t>(RE2::GlobalReplace(&rest, pattern.compiled, ""))) >
      Column::kMaxStringBytes) {
    throw QueryError("the string could be past the limit of 256 MiB");
  }
}

std::string regexp_replace(Text text, const Pattern& pattern, Text replacement, Text flags) {
  const re2::StringPiece rewrite(replacement.data(), replacement.size());
  if (std::string error; !pattern.compiled.CheckRewriteString(rewrite, &error)) {
    throw QueryError(fmt::format("{} is not a replacement: {}", quote(replacement), error));
  }
  if (!flags.empty() && flags != "g") {
    throw QueryError(
        "the only flag is 'g', to replace every match; others go in the pattern, as (?i) does");
  }
  std::string result(text);
  if (flags.empty()) {
    RE2::Replace(&result, pattern.compiled, rewrite);
  } else {
    check_growth(text, pattern, replacement);
    RE2::GlobalReplace(&result, pattern.compiled, rewrite);
  }
  return result;
}

}  // namespace

void add_pattern_functions(FunctionTable& table) {
  add_scalar(table, "LIKE", matches_like, false, Function::Notation::infix);
  table.add_generic("ILIKE", 2, 2, bind_ilike);
  add_scalar(table, "regexp_matches", regexp_matches);
  add_scalar(
      table, "regexp_extract",
      +[](Text text, const Pattern& pattern) { return regexp_extract(text, pattern, 0); });
  add_scalar(table, "regexp_extract", regexp_extract, kCanFail);
  add_scalar(
      table, "regexp_replace",
      +[](Text text, const Pattern& pattern, Text replacement) {
        return regexp_replace(text, pattern, replacement, "");
      },
      kCanFail);
  add_scalar(table, "regexp_replace", regexp_replace, kCanFail);
}

}  // namespace whilst
