#pragma once

#include <fmt/core.h>

#include <boost/asio/ip/address.hpp>
#include <boost/system/system_error.hpp>
#include <whilst/error.hpp>

#include "adapters/net/address.hpp"

// What listening for connections and for datagrams have in common.

namespace whilst::net {

inline boost::asio::ip::address ip_of(const Address& address) {
  return boost::asio::ip::make_address(address.host == "localhost" ? "127.0.0.1" : address.host);
}

[[noreturn]] inline void fail_to_listen(const Address& address,
                                        const boost::system::system_error& error) {
  throw RunError(fmt::format("cannot listen at {}: {}", address.text(), error.code().message()));
}

}  // namespace whilst::net
