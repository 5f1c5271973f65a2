#include "adapters/sql/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "adapters/sql/foreign_syntax.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

constexpr std::size_t kMaxNesting = 200;

// Every word that can follow a source or an expression is here, those that the language has yet to
// use included, so that no later release can take a name away from a script.
constexpr std::array kReserved = {
    "ALL",   "AND",      "ANTI",    "AS",      "BETWEEN", "CASE",      "CLIP",  "CREATE",
    "CROSS", "DISTINCT", "ELSE",    "EXCEPT",  "EXISTS",  "FALSE",     "FROM",  "FULL",
    "GROUP", "HAVING",   "ILIKE",   "IN",      "INNER",   "INTERSECT", "IS",    "JOIN",
    "LEFT",  "LIKE",     "LIMIT",   "NATURAL", "NOT",     "NULL",      "ON",    "OR",
    "ORDER", "OUTER",    "PRODUCE", "RIGHT",   "SELECT",  "SEMI",      "THEN",  "TRUE",
    "UNION", "UNTIL",    "USING",   "WHEN",    "WHERE",   "WITH",      "WITHIN"};

bool is_reserved(const Token& token) {
  return token.kind == Token::Kind::word && std::ranges::any_of(kReserved, [&](const char* word) {
           return same_name(token.text, word);
         });
}

/// A misspelt keyword is often taken for an alias, so the error comes a token later.
std::string misspelt_keyword(const Token& token) {
  static const std::vector<std::string> after_alias = {"FROM",  "WHERE", "JOIN",  "LEFT",
                                                       "ANTI",  "CROSS", "INNER", "UNION",
                                                       "GROUP", "ORDER", "LIMIT", "HAVING"};
  if (token.kind != Token::Kind::word || is_reserved(token) || token.text.size() < 3) return {};
  return did_you_mean(token.text, after_alias);
}

}  // namespace

Tokens::Nesting::Nesting(Tokens& tokens) : tokens_(tokens) {
  if (++tokens.nesting_ > kMaxNesting) {
    tokens.peek().at.fail(fmt::format("the script is nested more than {} deep", kMaxNesting));
  }
}

Tokens::Tokens(std::vector<Token> tokens)
    : tokens_(std::move(tokens)), closing_(tokens_.size(), tokens_.size()) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (is(".", i + 1)) qualifiers_.insert(lower_case(tokens_[i].text));
    if (is("(", i)) open.push_back(i);
    if (!is(")", i) || open.empty()) continue;
    closing_[open.back()] = i;
    open.pop_back();
  }
}

std::size_t Tokens::after_parentheses(std::size_t ahead) const {
  return closing_[next_ + ahead] + 1 - next_;
}

const Token& Tokens::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& Tokens::take() {
  tried_.clear();
  const Token& token = peek();
  if (!at_end()) ++next_;
  return token;
}

bool Tokens::is(std::string_view word, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::word || token.kind == Token::Kind::symbol) &&
         same_name(token.text, word);
}

bool Tokens::accept(std::string_view word) {
  if (is(word)) {
    take();
    return true;
  }
  if (peek().kind == Token::Kind::word && word.front() >= 'A') tried_.emplace_back(word);
  return false;
}

void Tokens::expect(std::string_view word) {
  if (!accept(word)) fail(word.front() >= 'A' ? std::string(word) : quote(word));
}

bool Tokens::is_name(std::size_t ahead) const {
  const Token& token = peek(ahead);
  return token.kind == Token::Kind::quoted_name ||
         (token.kind == Token::Kind::word && !is_reserved(token));
}

Name Tokens::name(std::string_view what) {
  if (is_reserved(peek())) {
    peek().at.fail(
        fmt::format("expected {}, found the keyword {}; as a name it needs \"double quotes\"", what,
                    quote(peek().text)));
  }
  return any_name(what);
}

Name Tokens::any_name(std::string_view what) {
  if (peek().kind != Token::Kind::word && peek().kind != Token::Kind::quoted_name) fail(what);
  const Token& token = take();
  return {token.text, token.at};
}

std::vector<Name> Tokens::names(std::string_view what) {
  std::vector<Name> list;
  expect("(");
  while (!accept(")")) {
    if (!list.empty() && !accept(",")) fail("`,` or `)`");
    const Name next = name(what);
    for (const Name& earlier : list) {
      if (same_name(earlier.text, next.text)) next.at.fail(quote(next.text) + " is listed twice");
    }
    list.push_back(next);
  }
  return list;
}

void Tokens::fail(std::string_view what) const {
  refuse_foreign_syntax(*this, After::anything);
  const Token& token = peek();
  const bool may_be_misspelt = token.kind == Token::Kind::word && token.text.size() > 2;
  const std::string guess = may_be_misspelt ? did_you_mean(token.text, tried_) : "";
  if (guess.empty() && next_ > 0) {
    if (const std::string earlier = misspelt_keyword(previous()); !earlier.empty()) {
      previous().at.fail(
          fmt::format("expected {} after {}{}", what, quote(previous().text), earlier));
    }
  }
  token.at.fail(fmt::format("expected {}, found {}{}", what,
                            at_end() ? "the end of the script" : quote(token.at.text()), guess));
}

void Tokens::refuse(std::initializer_list<std::string_view> words) const {
  for (const std::string_view word : words) {
    if (is(word.substr(0, word.find(' '))))
      peek().at.fail(fmt::format("{} is not supported", word));
  }
}

}  // namespace whilst::sql
