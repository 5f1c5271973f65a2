#pragma once

#include "adapters/connectors/socket/socket_access.hpp"
#include "adapters/live/connection.hpp"

namespace whilst::serve {

/// A connection with no handshake but for its first line, which gives the token if one is needed,
/// and must not be the start of another protocol.
class LineConnection : public Connection {
 public:
  LineConnection(Arrival arrival, Admission admission)
      : Connection(std::move(arrival)), admission_(admission) {}

 protected:
  /// Before the others, which are not called unless this is.
  virtual void on_admitted() = 0;
  /// All but the line with the token.
  virtual void on_text(std::string_view text) = 0;
  virtual void on_text_end() = 0;

  void expect_end_of_line();
  /// Tells the client why, and ends the connection.
  void refuse(Cut kind, std::string_view reason);
  bool is_refused() const { return is_refused_; }

 private:
  void on_open() final;
  void on_bytes(std::string_view bytes) final;
  void on_end() final;

  void take_greeting();

  Admission admission_;
  /// Until the first line has been judged.
  std::optional<std::string> greeting_ = std::string();
  bool is_admitted_ = false;
  bool is_refused_ = false;
};

}  // namespace whilst::serve
