// How a POST to an input is read and answered: in our own way, or in that of its format's senders.

#pragma once

#include <functional>
#include <optional>
#include <variant>
#include <whilst/runtime.hpp>

#include "adapters/formats/protobuf/translation.hpp"
#include "adapters/net/http_parser.hpp"
#include "adapters/server/reply.hpp"

namespace whilst::serve {

/// Why a body, or the rest of it, was not read.
struct BodyFault {
  int status;
  std::string reason;
};

struct PostOutcome {
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  /// The first few.
  std::vector<Reject> rejects{};
  std::optional<BodyFault> fault{};
};

struct Protocol {
  /// The extension of a file that is packed as the body is.
  std::string packing;
  /// If set, the whole body is one message. It throws RunError.
  std::function<Translation(std::string_view body, Time now)> translate{};
  std::function<Reply(const PostOutcome&)> reply{};
  std::string_view reply_type = "application/json";
};

/// Or else the refusal. `route` is what follows the input's name in the path.
std::variant<Protocol, Reply> protocol_for(std::string_view format, std::string_view route,
                                           const net::HttpHead& request);

inline constexpr std::string_view kBodyTooLong =
    "the body is larger than the limit of 64 MiB; send it in several requests";

}  // namespace whilst::serve
