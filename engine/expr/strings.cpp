#include <algorithm>
#include <string>

#include "engine/expr/evaluate.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// Calls `add(a, b, result)` for each row in which neither of two strings is null.
template <class Add>
Column for_string_pairs(const Call& call, Add add) {
  const Column a = call.arg(0);
  const Column b = call.arg(1);
  ColumnBuilder result(call.function().result);
  result.reserve(call.size());
  for (std::size_t row = 0; row < call.size(); ++row) {
    if (a.is_null(row) || b.is_null(row)) {
      result.add_null();
    } else {
      add(a.string(row), b.string(row), result);
    }
  }
  return result.share();
}

Column concatenate(Call& call) {
  std::string joined;
  return for_string_pairs(call, [&](std::string_view a, std::string_view b, ColumnBuilder& result) {
    result.add_string(joined.assign(a).append(b));
  });
}

std::size_t next_character(std::string_view text, std::size_t at) {
  ++at;
  while (at < text.size() && is_continuation(text[at])) ++at;
  return at;
}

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

Column like(Call& call) {
  return for_string_pairs(
      call, [](std::string_view text, std::string_view pattern, ColumnBuilder& result) {
        result.add_integer(matches_like(text, pattern) ? 1 : 0);
      });
}

Expr bind_concatenate(std::vector<Expr> args) {
  for (Expr& arg : args) arg = cast(arg, Type::string);
  return make_call(Function{"||", Function::Notation::infix, Type::string, concatenate},
                   std::move(args));
}

}  // namespace

void add_string_functions(FunctionTable& table) {
  table.add_generic("||", 2, 2, bind_concatenate);
  table.add({Type::string, Type::string}, {"LIKE", Function::Notation::infix, Type::boolean, like});
}

}  // namespace whilst
