// The combined access log of nginx and Apache, and the common one, which lacks its last two fields.

#include <fmt/core.h>

#include "adapters/formats/format.hpp"
#include "adapters/formats/records/field_line_parser.hpp"

namespace whilst {
namespace {

class NginxParser : public FieldLineParser {
 public:
  using FieldLineParser::FieldLineParser;

 private:
  std::string_view read_line(std::string_view line) override {
    constexpr std::string_view kMalformed =
        R"(expected a line such as 10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 612)";
    rest_ = line;
    // There may be a virtual host or proxies beside the client. The identity is nearly always `-`.
    const bool has_no_identity = line.find(" - ") < line.find(" [");
    put_part("client", take_before(has_no_identity ? " - " : " "));
    if (!has_no_identity) take_before(" ");
    put_part("remote_user", take_before(" ["));
    put_text("time", take_before("] "));
    const std::optional<std::string_view> request = take_quoted();
    if (!request) return kMalformed;
    put_request(*request);
    for (const char* name : {"status", "bytes"}) {
      const std::string_view number = take_before(" ");
      if (number != "-" && (number.empty() || !std::ranges::all_of(number, is_digit)))
        return kMalformed;
      put(name, {number == "-" ? Cell::Kind::no_value : Cell::Kind::number, number});
    }
    for (const char* name : {"referer", "agent"}) put_part(name, take_quoted().value_or(""));
    put_text("extra", rest_);
    return {};
  }

  /// Whatever a client sent is logged, so one that is no request is all in `path`.
  void put_request(std::string_view request) {
    const std::size_t first = request.find(' ');
    const std::size_t last = request.rfind(" HTTP/");
    const bool is_http = last != std::string_view::npos && first < last;
    const std::string_view target = is_http ? request.substr(first + 1, last - first - 1) : request;
    const std::size_t mark = is_http ? std::min(target.find('?'), target.size()) : target.size();
    put_text("method", is_http ? request.substr(0, first) : "");
    put_part("path", target.substr(0, mark));
    put_text("query", target.substr(std::min(mark + 1, target.size())));
    put_text("protocol", is_http ? request.substr(last + 1) : "");
  }

  void put_part(std::string_view name, std::string_view text) {
    put_text(name, text == "-" ? "" : text);
  }

  /// The mark is taken too. Without one, it is all that is left.
  std::string_view take_before(std::string_view mark) {
    const std::string_view text = rest_.substr(0, rest_.find(mark));
    rest_.remove_prefix(std::min(rest_.size(), text.size() + mark.size()));
    return text;
  }

  std::optional<std::string_view> take_quoted() {
    if (!rest_.starts_with('"')) return std::nullopt;
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2U : 1U;
    if (end >= rest_.size()) return std::nullopt;
    return std::exchange(rest_, trim(rest_.substr(end + 1))).substr(1, end - 1);
  }

  std::string_view rest_;
};

FormatReader read_nginx(sql::Declaration& declared, std::span<const std::string> files) {
  Schema own;
  for (const std::string name : {"client", "remote_user", "method", "path", "query", "protocol",
                                 "status", "bytes", "referer", "agent", "extra"})
    own.push_back({name, name == "status" || name == "bytes" ? Type::integer : Type::string});
  if (const std::vector<std::string> others = add_own_columns(declared, own); !others.empty())
    declared.name.at.fail(fmt::format(
        "an access log has no {}; what follows the user agent is in `extra`", quote(others[0])));
  return line_reader(declared, files, [](TextBuffer& buffer, FieldMap& fields) {
    return std::make_unique<NginxParser>(buffer, fields);
  });
}

}  // namespace

Format nginx_format() {
  return {.name = "nginx", .read = read_nginx, .suits_any_place = true, .usual_delay = "5s"};
}

}  // namespace whilst
