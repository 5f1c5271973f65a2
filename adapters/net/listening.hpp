#pragma once

#include <fmt/core.h>

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/system/system_error.hpp>
#include <cstring>
#include <filesystem>
#include <whilst/error.hpp>

#include "adapters/net/address.hpp"

// What listening for connections and for datagrams have in common.

namespace whilst::net {

inline boost::asio::ip::address ip_of(const Address& address) {
  return boost::asio::ip::make_address(address.host == "localhost" ? "127.0.0.1" : address.host);
}

/// A server that was killed leaves its file behind.
template <class Protocol>
void remove_if_stale(boost::asio::io_context& context, const std::string& file) {
  boost::system::error_code error;
  std::ignore = typename Protocol::socket(context).connect(file, error);
  std::error_code ignored;
  if (error == boost::asio::error::connection_refused && std::filesystem::is_socket(file, ignored))
    std::filesystem::remove(file, ignored);
}

/// As a host and a port.
template <class Endpoint>
Address ip_address_of(const Endpoint& generic) {
  boost::asio::ip::udp::endpoint endpoint;
  std::memcpy(endpoint.data(), generic.data(), generic.size());
  return {.host = endpoint.address().to_string(), .port = endpoint.port()};
}

[[noreturn]] inline void fail_to_listen(const Address& address,
                                        const boost::system::system_error& error) {
  throw RunError(fmt::format("cannot listen at {}: {}", address.text(), error.code().message()));
}

}  // namespace whilst::net
