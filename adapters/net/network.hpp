#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace whilst::net {

/// A range of IP addresses.
class Network {
 public:
  /// Such as 10.0.0.0/8, fd00::/8 or one address. Throws QueryError.
  explicit Network(std::string_view text);

  bool contains(const std::string& host) const;

 private:
  /// As IPv6, in which the addresses of IPv4 have a range of their own.
  std::array<std::uint8_t, 16> bytes_{};
  std::size_t bits_ = 0;
};

}  // namespace whilst::net
