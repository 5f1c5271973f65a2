#pragma once

#include "adapters/live/connection.hpp"

namespace whilst::serve {

/// A connection with no handshake but for its first line, which gives the token if one is needed,
/// and must not be the start of another protocol.
class LineConnection : public Connection {
 public:
  using Connection::Connection;

 protected:
  /// Before the others, which are not called unless this is.
  virtual void on_admitted() = 0;
  /// All but the line with the token.
  virtual void on_text(std::string_view text) = 0;
  virtual void on_text_end() = 0;

  void expect_end_of_line();

 private:
  void on_open() final;
  void on_bytes(std::string_view bytes) final;
  void on_end() final;

  bool needs_token() const { return context().access.needs_token(listener().address()); }
  void take_greeting();
  void refuse(std::string_view reason);

  /// Until the first line has been judged.
  std::optional<std::string> greeting_ = std::string();
  bool is_admitted_ = false;
};

}  // namespace whilst::serve
