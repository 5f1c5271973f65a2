#pragma once

#include "adapters/formats/encoder.hpp"
#include "adapters/live/edge_record.hpp"
#include "adapters/net/address.hpp"
#include "adapters/sql/script.hpp"

namespace whilst::serve {

/// What a webhook posts for a record. It is made only then, so that no backlog holds a secret.
class Message {
 public:
  /// Reads and checks the options `format`, `body` and `routing_key`.
  Message(sql::Declaration& declared, const RecordLayout& layout);

  /// For a URL that stands in the script.
  void check_address(const net::Address& address, const Location& at) const;
  /// For a reload. Throws QueryError.
  void check_can_follow(const Message& old) const;
  /// Before `of`. Throws if they are not in the environment.
  void read_secrets();
  void add_secret(std::string secret);
  std::string without_secrets(std::string text) const;

  /// If the option `body` fails on it, that is the record as it is, and `fault` says why.
  std::string of(const std::string& record, std::string& fault) const;

 private:
  enum class Kind : std::uint8_t { record, expression, slack, pagerduty };

  void bind_body(const Setting& body, const RecordLayout& layout);
  std::string summary_of(const EdgeRecord& record) const;
  std::string for_slack(const EdgeRecord& record) const;
  std::string for_pagerduty(const EdgeRecord& record) const;
  std::string evaluate_body(const EdgeRecord& record, std::string& fault) const;

  Kind kind_ = Kind::record;
  std::string output_;
  /// The columns that tell alerts apart, unless all do.
  std::optional<std::set<std::string>> key_;
  sql::Name routing_variable_;
  std::string routing_key_;
  std::optional<Expr> body_;
  Schema body_fields_;
  std::vector<std::string> secrets_;
};

}  // namespace whilst::serve
