#include "adapters/net/network.hpp"

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <charconv>
#include <optional>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst::net {
namespace {

namespace ip = boost::asio::ip;

std::optional<ip::address_v6> as_v6(std::string_view text) {
  boost::system::error_code error;
  const ip::address address = ip::make_address(text, error);
  if (error) return std::nullopt;
  return address.is_v6() ? address.to_v6() : ip::make_address_v6(ip::v4_mapped, address.to_v4());
}

}  // namespace

Network::Network(std::string_view text) {
  const std::string_view host = text.substr(0, text.find('/'));
  const std::size_t width = host.find(':') == std::string_view::npos ? 32 : 128;
  std::size_t bits = width;
  bool is_valid = true;
  if (host.size() < text.size()) {
    const auto [past, error] = std::from_chars(host.end() + 1, text.end(), bits);
    is_valid = error == std::errc() && past == text.end() && bits <= width;
  }
  const std::optional<ip::address_v6> address = as_v6(host);
  if (!address || !is_valid)
    throw QueryError(quote(text) + " is neither an IP address nor a range such as 10.0.0.0/8");
  bytes_ = address->to_bytes();
  bits_ = 128 - width + bits;
}

bool Network::contains(const std::string& host) const {
  const auto range_of = [&](const ip::address_v6::bytes_type& bytes) {
    return ip::network_v6(ip::address_v6(bytes), static_cast<unsigned short>(bits_)).network();
  };
  const std::optional<ip::address_v6> address = as_v6(host);
  return address && range_of(address->to_bytes()) == range_of(bytes_);
}

}  // namespace whilst::net
