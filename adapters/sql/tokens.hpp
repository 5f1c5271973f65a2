#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <vector>

#include "adapters/sql/lexer.hpp"
#include "adapters/sql/syntax.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

/// The parser's place in a script. It remembers what was tried there, for the error if nothing
/// fits.
class Tokens {
 public:
  /// Counts a level of the parser's recursion for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Tokens& tokens);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --tokens_.nesting_; }

   private:
    Tokens& tokens_;
  };

  explicit Tokens(std::vector<Token> tokens);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& previous() const { return tokens_[next_ - 1]; }
  const Token& take();
  bool at_end() const { return peek().kind == Token::Kind::end; }

  /// `word` is a keyword or a symbol.
  bool is(std::string_view word, std::size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);

  /// How far ahead the token is that follows the `)` of the `(` so far ahead.
  std::size_t after_parentheses(std::size_t ahead) const;

  /// Whether the token is a name, as opposed to a reserved word.
  bool is_name(std::size_t ahead = 0) const;
  Name name(std::string_view what);
  /// Where nothing else could stand, so that a reserved word will do.
  Name any_name(std::string_view what);
  /// A list in parentheses, which may be empty.
  std::vector<Name> names(std::string_view what);

  /// Whether `name.` stands anywhere in the script.
  bool has_qualifier(std::string_view name) const { return qualifiers_.contains(lower_case(name)); }

  /// Throws "expected `what`, found …", with the keyword that may have been meant.
  [[noreturn]] void fail(std::string_view what) const;
  /// Throws if the next token is one of `words`, which begin SQL that Whilst does not have.
  void refuse(std::initializer_list<std::string_view> words) const;

  /// What the parser has met that concerns the whole script.
  std::vector<Expression> files;
  bool has_describe = false;

 private:
  std::vector<Token> tokens_;
  std::vector<std::size_t> closing_;  // For each `(`, the position of its `)`.
  std::size_t next_ = 0;
  std::size_t nesting_ = 0;
  std::vector<std::string> tried_;
  std::set<std::string> qualifiers_;
};

}  // namespace whilst::sql
