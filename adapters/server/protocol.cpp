#include "adapters/server/protocol.hpp"

#include <fmt/core.h>
#include <snappy.h>

#include <nlohmann/json.hpp>

#include "adapters/formats/otlp/otlp.hpp"
#include "adapters/formats/prometheus/remote_write.hpp"
#include "adapters/live/limits.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

using ReplyTree = nlohmann::ordered_json;

constexpr std::string_view kProtobuf = "application/x-protobuf";
constexpr std::string_view kPlainText = "text/plain; charset=utf-8";

std::string line_of(const ReplyTree& tree) {
  return tree.dump(-1, ' ', false, ReplyTree::error_handler_t::replace) + '\n';
}

Reply own_reply(const PostOutcome& outcome) {
  ReplyTree errors = ReplyTree::array();
  for (const Reject& reject : outcome.rejects) {
    errors.push_back({{"line", reject.line},
                      {"kind", reject.kind == Reject::Kind::late ? "late" : "bad"},
                      {"reason", reject.reason}});
  }
  ReplyTree tree = {
      {"accepted", outcome.accepted}, {"rejected", outcome.rejected}, {"errors", errors}};
  if (outcome.fault) tree["error"] = outcome.fault->reason;
  // A client that tries again after any error would send the accepted records twice.
  const int status = outcome.accepted == 0 && outcome.rejected > 0 ? 400 : 200;
  return {outcome.fault ? outcome.fault->status : status, line_of(tree)};
}

/// Empty if all is well.
std::string complaint_of(const PostOutcome& outcome) {
  if (outcome.fault) return outcome.fault->reason;
  if (outcome.rejects.empty()) return {};
  return fmt::format("partial write: {} of {} left out; the first: {}", outcome.rejected,
                     count_of(outcome.accepted + outcome.rejected, "record"),
                     outcome.rejects[0].reason);
}

/// Prometheus and Telegraf send again after a 5xx, and not after a 400.
Reply write_reply(bool is_json, const PostOutcome& outcome) {
  const std::string complaint = complaint_of(outcome);
  if (complaint.empty()) return {204, ""};
  return {outcome.fault ? outcome.fault->status : 400,
          is_json ? line_of({{"code", "invalid"}, {"message", complaint}, {"error", complaint}})
                  : complaint + '\n'};
}

std::string without_snappy(std::string_view body) {
  std::size_t size = 0;
  std::string plain;
  if (snappy::GetUncompressedLength(body.data(), body.size(), &size) && size > kMostBodyBytes)
    throw Translation::TooLarge(std::string(kBodyTooLong));
  if (!snappy::Uncompress(body.data(), body.size(), &plain))
    throw RunError("it is not in Snappy's block format");
  return plain;
}

std::variant<Protocol, Reply> remote_write(Protocol protocol, bool has_snappy,
                                           const std::string& type) {
  if (type.find("proto=") != std::string::npos &&
      type.find("proto=prometheus.writerequest") == std::string::npos)
    return error_reply(
        415, "only remote write 1.0 is taken; set `protobuf_message` to prometheus.WriteRequest");
  protocol.translate = [has_snappy](std::string_view body, Time /*now*/) {
    return prometheus::translate_write_request(has_snappy ? without_snappy(body) : body);
  };
  protocol.reply = std::bind_front(write_reply, false);
  protocol.reply_type = kPlainText;
  return protocol;
}

std::variant<Protocol, Reply> otlp_export(Protocol protocol, std::string_view route,
                                          const std::string& type) {
  constexpr std::array<std::string_view, 3> kRoutes = {"/v1/traces", "/v1/logs", "/v1/metrics"};
  const auto* const found = std::ranges::find(kRoutes, route);
  if (found == kRoutes.end())
    return error_reply(404, "OTLP is posted to /inputs/NAME/v1/traces, /v1/logs or /v1/metrics");
  const auto signal = static_cast<otlp::Signal>(found - kRoutes.begin());
  const bool is_json = type.starts_with("application/json");
  if (!is_json && !type.starts_with(kProtobuf))
    return error_reply(415, "OTLP's `Content-Type` is application/x-protobuf or application/json");
  protocol.translate = [=](std::string_view body, Time now) {
    Translation out;
    if (!is_json) otlp::translate_protobuf(body, signal, now, out);
    if (is_json && !otlp::translate_json(body, now, out))
      throw RunError("it has no `resourceSpans`, `resourceLogs` or `resourceMetrics`");
    return out;
  };
  protocol.reply = [=](const PostOutcome& outcome) -> Reply {
    if (outcome.fault)
      return {outcome.fault->status, otlp::status_message(outcome.fault->reason, is_json)};
    return {200, otlp::export_response(signal, outcome.rejected, complaint_of(outcome), is_json)};
  };
  if (!is_json) protocol.reply_type = kProtobuf;
  return protocol;
}

std::optional<std::string> packing_of(const std::string& encoding) {
  if (encoding == "gzip" || encoding == "x-gzip") return ".gz";
  if (encoding == "zstd") return ".zst";
  return encoding.empty() || encoding == "identity" ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace

Reply error_reply(int status, std::string_view reason, std::string_view fields) {
  return {.status = status, .body = line_of({{"error", reason}}), .fields = fields};
}

std::variant<Protocol, Reply> protocol_for(std::string_view format, std::string_view route,
                                           const net::HttpHead& request) {
  const std::string encoding = lower_case(request.field("Content-Encoding").value_or(""));
  const std::string type = lower_case(request.field("Content-Type").value_or(""));
  const bool has_snappy = encoding == "snappy";
  if (has_snappy && format != "prometheus")
    return error_reply(415,
                       "this is remote write, which needs an input WITH (format = 'prometheus')");
  const std::optional<std::string> packing = has_snappy ? "" : packing_of(encoding);
  if (!packing)
    return error_reply(415, "the body's encoding is gzip or zstd, or it has none",
                       "Accept-Encoding: gzip, zstd\r\n");
  Protocol protocol{.packing = *packing, .reply = own_reply};
  if (format == "otlp") return otlp_export(protocol, route, type);
  if (format == "influx" && (route == "/write" || route == "/api/v2/write")) {
    protocol.reply = std::bind_front(write_reply, true);
  } else if (!route.empty()) {
    return error_reply(
        404, fmt::format(
                 "this input's format is {}, which has no route {}{}", quote(format), quote(route),
                 route.starts_with("/v1/") ? "; for OpenTelemetry, set `format` to 'otlp'" : ""));
  }
  if (format == "prometheus" && (has_snappy || type.starts_with(kProtobuf)))
    return remote_write(protocol, has_snappy, type);
  return protocol;
}

}  // namespace whilst::serve
