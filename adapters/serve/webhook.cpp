#include "adapters/serve/webhook.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <whilst/version.hpp>

#include "adapters/serve/keeper.hpp"
#include "adapters/serve/limits.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

constexpr Duration kFirstBackoff = std::chrono::milliseconds(100);
constexpr Duration kLongestBackoff = std::chrono::seconds(30);

/// No message shows a value, since it may be a secret.
std::string header_lines(const Setting& setting) {
  static const RE2 pair(R"(\s*([\w-]+)\s*[=:]\s*\$?([A-Za-z_]\w*)\s*(?:,|$))");
  std::string lines;
  for (re2::StringPiece rest = setting.value; !rest.empty();) {
    std::string header;
    std::string variable;
    if (!RE2::Consume(&rest, pair, &header, &variable)) {
      setting.value_at.fail(
          "`headers` names the environment variable that holds each, as in "
          "'Authorization=PAGER_AUTH, X-Team=TEAM'");
    }
    const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): none sets.
    if (value == nullptr) setting.value_at.fail(quote(variable) + " is not in the environment");
    if (std::string_view(value).find_first_of("\r\n") != std::string_view::npos)
      setting.value_at.fail(quote(variable) + " holds a line break, which no header can");
    lines += fmt::format("{}: {}\r\n", header, value);
  }
  return lines;
}

std::string head_of(const Webhook::Options& options) {
  const std::string own = options.headers ? header_lines(*options.headers) : "";
  std::string head = fmt::format("POST {} HTTP/1.1\r\n", options.address.path);
  for (const auto& [header, value] : {std::pair("Host", options.address.authority()),
                                      {"User-Agent", "whilst/" WHILST_VERSION},
                                      {"Content-Type", "application/json"}}) {
    if (lower_case('\n' + own).find(lower_case(fmt::format("\n{}:", header))) == std::string::npos)
      head += fmt::format("{}: {}\r\n", header, value);
  }
  return head + own;
}

/// Whether the fault is the record's, so that trying again would hold up the rest for ever.
bool refuses_record(int status) {
  return status == 400 || status == 413 || status == 415 || status == 422;
}

}  // namespace

Webhook::Webhook(const Context& context, std::unique_ptr<Encoder> encoder, Options options)
    : Outlet(context, std::move(encoder)),
      options_(std::move(options)),
      head_(head_of(options_)),
      client_(
          context.network, options_.address,
          options_.address.is_encrypted() ? net::client_tls(options_.authorities_file) : nullptr) {}

WebhookStatus Webhook::status() const {
  WebhookStatus status = counts_;
  status.queued = options_.backlog.size();
  return status;
}

/// No result is posted before what caused it is on disk, or a crash could take it back.
void Webhook::hand_over(Chunk text) {
  context().keeper.note_posts(options_.output, *text);
  context().keeper.then_on_network([this, added = options_.backlog.add(*text)] {
    options_.backlog.release(added);
    post_next();
    trim();
  });
}

void Webhook::trim() {
  const std::uint64_t dropped = options_.backlog.trim();
  if (dropped == 0) return;
  counts_.dropped += dropped;
  complain("full", fmt::format("its queue is past `queue_limit`, so the oldest records are "
                               "dropped: {} so far",
                               counts_.dropped));
}

void Webhook::tick() {
  if (client_.is_busy() && context().clock.uptime() >= due_)
    client_.give_up("no answer within " + format_duration(kWebhookTime.count()));
  post_next();
}

void Webhook::hurry() {
  backoff_ = {};
  if (!client_.is_busy()) due_ = {};
  post_next();
}

void Webhook::post_next() {
  const Duration now = context().clock.uptime();
  if (client_.is_busy() || now < due_) return;
  std::optional<Backlog::Post> next = options_.backlog.take();
  if (!next) return;
  posting_ = std::move(*next);
  due_ = now + kWebhookTime;
  client_.send(fmt::format("{}Idempotency-Key: {}\r\nContent-Length: {}\r\n\r\n{}", head_,
                           posting_.key, posting_.body.size(), posting_.body),
               std::bind_front(&Webhook::on_answer, this));
}

void Webhook::on_answer(int status, const std::string& problem) {
  const bool is_taken = status / 100 == 2;
  if (is_taken && !counts_.problem.empty()) complain("mended", "it takes records again");
  counts_.problem = status == 0 || is_taken ? problem : fmt::format("it answered {}", status);
  ++(is_taken ? counts_.delivered : counts_.failures);
  if (is_taken || refuses_record(status)) {
    backoff_ = {};
    options_.backlog.done();
  } else {
    backoff_ = std::clamp(2 * backoff_, kFirstBackoff, kLongestBackoff);
    complain("failed", fmt::format("{}; trying again in {}", counts_.problem,
                                   format_duration(backoff_.count())));
    options_.backlog.put_back();
    trim();
  }
  if (refuses_record(status)) {
    ++counts_.dropped;
    complain("refused",
             fmt::format("{}, so this is dropped: {}", counts_.problem, quote(posting_.body)));
  }
  due_ = context().clock.uptime() + backoff_;
  post_next();
}

void Webhook::complain(std::string_view topic, std::string_view problem) const {
  const std::string owner = "output " + quote(options_.output);
  context().log.say_sparingly(
      fmt::format("{} {}", owner, topic),
      fmt::format("{}: webhook {}: {}", owner, options_.address.text(), problem));
}

}  // namespace whilst::serve
