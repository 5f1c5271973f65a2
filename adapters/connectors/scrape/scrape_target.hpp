#pragma once

#include <unordered_set>

#include "adapters/live/http_peer.hpp"

namespace whilst::serve {

/// One URL that gives Prometheus's text. One thread at a time may use it.
class ScrapeTarget {
 public:
  struct Scrape {
    /// The samples, with no times: its own, an end for each series that has gone, and `up`.
    std::string lines;
    /// Why it has failed, or nothing.
    std::string problem;
  };

  /// If it `shares_port` with another, its `instance` has its path too.
  ScrapeTarget(sql::Declaration& declared, net::Address address, bool shares_port = false);

  const net::Address& address() const { return peer_.address; }
  Scrape scrape(Duration patience, const std::function<bool()>& gives_up);

 private:
  using Series = std::unordered_set<std::string>;

  /// Throws RunError if a line is malformed.
  void add_samples(std::string_view text, std::string& lines, Series& series) const;

  HttpPeer peer_;
  std::string job_;
  std::string instance_;
  Series known_;
};

}  // namespace whilst::serve
