#include "adapters/server/routes.hpp"

#include <fmt/core.h>

#include "adapters/live/limits.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

constexpr std::string_view kInputs = "/inputs/";
constexpr std::string_view kOutputs = "/outputs/";
constexpr std::string_view kViews = "/views/";

constexpr const char* kLivePage =
#include "live.html.inc"
    ;
constexpr std::string_view kLivePagePolicy =
    "Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n";

/// These tell nothing of the query. The page asks its reader for the token.
bool is_public(std::string_view path) { return path == "/" || path == "/healthz"; }

template <class Part, class NameOf, class Found>
Routes::Target find_named(const std::vector<Part*>& parts, NameOf name_of, std::string_view name,
                          std::string_view kind, Found found) {
  std::vector<std::string> names;
  for (Part* part : parts) {
    if (same_name(names.emplace_back(name_of(*part)), name)) return found(part);
  }
  return error_reply(
      404, fmt::format("no {} {}{}", kind, quote(name), suggest(name, names, "there is")));
}

Routes::Target find_input(const Routes& routes, const net::HttpHead& request,
                          std::string_view path) {
  if (request.method != "POST") return error_reply(405, "use POST", "Allow: POST\r\n");
  if (request.body_bytes > kMostBodyBytes) return error_reply(413, kBodyTooLong);
  const std::size_t key_bytes = request.field("Idempotency-Key").value_or("-").size();
  if (key_bytes == 0 || key_bytes > Receipts::kMostNameBytes)
    return error_reply(400, "an `Idempotency-Key` has 1 to 256 bytes");
  const bool is_name = std::ranges::any_of(
      routes.inputs, [&](const TextSource* input) { return same_name(input->name(), path); });
  const std::string_view name = is_name ? path : path.substr(0, path.find('/'));
  const auto post_to = [&](TextSource* input) -> Routes::Target {
    auto protocol = protocol_for(input->format().name(), path.substr(name.size()), request);
    if (const auto* refusal = std::get_if<Reply>(&protocol)) return *refusal;
    return Routes::Post{input, std::get<Protocol>(std::move(protocol))};
  };
  return find_named(routes.inputs, std::mem_fn(&Source::name), name,
                    "input that takes senders is named", post_to);
}

Routes::Target find_page(const Routes& routes, const net::HttpHead& request,
                         std::string_view path) {
  const bool is_output = path.starts_with(kOutputs);
  const bool is_question = path.starts_with(kViews) || path == "/why";
  if (!is_output && !is_question && !is_public(path) && path != "/status" && path != "/metrics") {
    return error_reply(404,
                       "the routes are POST /inputs/NAME and /reload, and GET /, /outputs/NAME, "
                       "/views/NAME, /why, /status, /metrics and /healthz");
  }
  if (request.method != "GET" && request.method != "HEAD")
    return error_reply(405, "use GET", "Allow: GET, HEAD\r\n");
  if (is_question) {
    const std::optional<Parameters> parameters = net::parameters_of(request.target);
    if (!parameters) return error_reply(400, "a % in a parameter is written %25");
    return path == "/why" ? routes.why(*parameters)
                          : routes.view(std::string(path.substr(kViews.size())), *parameters);
  }
  if (path == "/") return Reply{200, kLivePage, "text/html; charset=utf-8", kLivePagePolicy};
  if (path == "/healthz") return Reply{200, "ok\n", "text/plain; charset=utf-8"};
  if (path == "/status") return Reply{200, status_json(routes.status())};
  if (path == "/metrics")
    return Reply{200, metrics_text(routes.status()) + routes.gauges(),
                 "text/plain; version=0.0.4; charset=utf-8"};
  const auto name_of = [](const Broadcast& output) { return output.name().text; };
  return find_named(routes.outputs, name_of, path.substr(kOutputs.size()), "output",
                    std::identity());
}

}  // namespace

Routes::Target Routes::find(const net::HttpHead& request, const Access& access) const {
  const std::string path = net::path_of(request.target);
  if (const std::string reason = access.why_foreign(request); !reason.empty())
    return error_reply(403, reason);
  if (access.token && !is_public(path) && !access.has_token(request)) {
    return error_reply(401, "the header `Authorization: Bearer TOKEN` is missing or wrong",
                       "WWW-Authenticate: Bearer\r\n");
  }
  if (path.starts_with(kInputs))
    return find_input(*this, request, std::string_view(path).substr(kInputs.size()));
  if (path == "/reload")
    return request.method == "POST" ? Target(reload)
                                    : error_reply(405, "use POST", "Allow: POST\r\n");
  return find_page(*this, request, path);
}

}  // namespace whilst::serve
