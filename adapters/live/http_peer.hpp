// A URL that the server calls: a webhook, an Alertmanager, or a target to scrape.

#pragma once

#include "adapters/net/http_client.hpp"
#include "adapters/sql/script.hpp"

namespace whilst::serve {

inline constexpr std::string_view kVariableScheme = "env://";

/// Whether it is http://, https://, or env:// and the name of a variable that holds such a URL.
bool is_url(std::string_view place);
/// The URLs of a place, which commas separate.
std::vector<net::Address> urls_at(const sql::Name& place);
net::Address url_at(const sql::Name& place);
/// The value of an environment variable. Throws QueryError if there is none.
std::string secret_in(const std::string& variable, const Location& at);

struct HttpPeer {
  /// Reads the options `headers` and `ca_file`, and throws if what they name is not there.
  HttpPeer(sql::Declaration& declared, net::Address its_address);

  net::Address address;
  net::HttpClient::Headers headers;
  net::HttpClient client;
};

/// For the log. It has none of the receiver's text, which may repeat a secret.
std::string problem_in(const std::optional<net::HttpAnswer>& answer, Duration patience);

/// The wait that follows this one: 100 ms, and then twice as long each time, up to 30 s.
Duration next_backoff(Duration last);
inline constexpr Duration kFirstBackoff = std::chrono::milliseconds(100);

}  // namespace whilst::serve
