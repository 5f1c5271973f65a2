#pragma once

#include <string>
#include <string_view>

namespace whilst::serve {

struct Reply {
  int status;
  std::string body;
  std::string_view type = "application/json";
  /// More header lines, each with its end.
  std::string_view fields{};
};

Reply error_reply(int status, std::string_view reason, std::string_view fields = {});

}  // namespace whilst::serve
