#include "adapters/sql/lexer.hpp"

#include <fmt/core.h>

#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

class Lexer {
 public:
  explicit Lexer(std::shared_ptr<const SourceText> source)
      : source_(std::move(source)), text_(source_->text) {}

  std::vector<Token> tokenize() {
    if (!is_utf8(text_)) throw QueryError(source_->name + ": the script is not UTF-8 text");
    take(kByteOrderMark);
    std::vector<Token> tokens;
    std::size_t last_end = at_;
    while (skip_blanks()) {
      tokens.push_back(next_token());
      last_end = at_;
    }
    tokens.push_back({Token::Kind::end, "", {source_, last_end, last_end}});
    return tokens;
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  Location so_far() const { return {source_, begin_, at_}; }
  Token token(Token::Kind kind) const { return {kind, std::string(so_far().text()), so_far()}; }

  bool take(std::string_view expected) {
    if (!text_.substr(at_).starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }

  /// Returns whether a token follows.
  bool skip_blanks() {
    for (begin_ = at_; at_ < text_.size(); begin_ = at_) {
      if (take("--")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (take("/*")) {
        skip_block_comment();
      } else if (!take(" ") && !take("\n") && !take("\r") && !take("\t") && !take("\u00A0")) {
        return true;
      }
    }
    return false;
  }

  void skip_block_comment() {
    const Location opening = so_far();
    for (int depth = 1; depth > 0;) {
      if (at_ == text_.size()) opening.fail("this comment is never closed");
      if (take("/*")) {
        ++depth;
      } else if (take("*/")) {
        --depth;
      } else {
        ++at_;
      }
    }
  }

  Token next_token() {
    if (take("'")) return quoted(Token::Kind::string, '\'');
    if (take("\"")) return quoted(Token::Kind::quoted_name, '"');
    if (take("‘") || take("’") || take("“") || take("”") || take("`")) {
      so_far().fail("use plain quotes: 'single' for a string, and \"double\" for a name");
    }
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (is_letter(peek())) {
      skip_word();
      return token(Token::Kind::word);
    }
    if (peek() == '@' && is_letter(peek(1))) {
      ++at_;
      skip_word();
      return token(Token::Kind::constant);
    }
    for (const char* pair : {"->>", "!~*", "!~", "~*", "^@", "<<", ">>", "<=", ">=", "<>",
                             "!=", "==", "||", "//", "->", "=>", "::"}) {
      if (take(pair)) return token(Token::Kind::symbol);
    }
    if (take("["))
      so_far().fail("lists are not supported; an element of a JSON array is written list->0");
    if (std::string_view("+-*/%=<>(),.;^~&|{}?$").find(text_[at_++]) == std::string_view::npos) {
      so_far().fail(
          fmt::format("{} means nothing here; put a name that holds it in \"double quotes\"",
                      quote(so_far().text())));
    }
    return token(Token::Kind::symbol);
  }

  void skip_word() {
    while ((is_letter(peek()) || is_digit(peek())) && !text_.substr(at_).starts_with("\u00A0"))
      ++at_;
  }

  void skip_digits() {
    while (is_digit(peek())) ++at_;
  }

  Token number() {
    skip_digits();
    if (take(".")) skip_digits();
    const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      skip_digits();
    }
    const std::size_t digits_end = at_;
    skip_word();
    return token(at_ == digits_end ? Token::Kind::number : Token::Kind::duration);
  }

  /// A doubled mark stands for itself.
  Token quoted(Token::Kind kind, char mark) {
    const Location opening = so_far();
    std::string text;
    for (;; text += mark, ++at_) {
      const std::size_t closing = text_.find(mark, at_);
      if (closing == std::string_view::npos) opening.fail("this quote is never closed");
      text += text_.substr(at_, closing - at_);
      at_ = closing + 1;
      if (peek() != mark) break;
    }
    if (kind == Token::Kind::quoted_name && text.empty()) {
      so_far().fail("a name cannot be empty; the empty string is ''");
    }
    return {kind, std::move(text), so_far()};
  }

  std::shared_ptr<const SourceText> source_;
  std::string_view text_;
  std::size_t begin_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const SourceText>& source) {
  return Lexer(source).tokenize();
}

}  // namespace whilst::sql
