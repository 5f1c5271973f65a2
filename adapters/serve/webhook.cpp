#include "adapters/serve/webhook.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <whilst/version.hpp>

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
  status.queued = queue_.size() + (client_.is_busy() ? 1 : 0);
  return status;
}

void Webhook::deliver(Chunk text) {
  for_each_line(*text, [&](std::string_view record) {
    queued_bytes_ += queue_.emplace_back(Post{std::string(record), key_of(record)}).bytes();
  });
  post_next();
  trim();
}

/// Equal records are separate results, so each after the first also has its number.
std::string Webhook::key_of(std::string_view record) {
  constexpr std::size_t kGeneration = 16'384;
  const XXH128_hash_t hash = XXH3_128bits_withSeed(
      record.data(), record.size(), XXH3_64bits(options_.output.data(), options_.output.size()));
  const std::string key = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  if (seen_.size() == kGeneration) seen_before_ = std::exchange(seen_, {});
  if (const auto before = seen_before_.find(key); before != seen_before_.end())
    seen_.insert(*before);
  const std::uint64_t count = ++seen_[key];
  return count == 1 ? key : fmt::format("{}-{}", key, count);
}

Webhook::Post Webhook::take_oldest() {
  Post oldest = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= oldest.bytes();
  return oldest;
}

void Webhook::trim() {
  const std::uint64_t before = counts_.dropped;
  for (; queued_bytes_ > options_.queue_bytes && queue_.size() > 1; ++counts_.dropped)
    take_oldest();
  if (counts_.dropped == before) return;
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
  if (client_.is_busy() || queue_.empty() || now < due_) return;
  posting_ = take_oldest();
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
  } else {
    backoff_ = std::clamp(2 * backoff_, kFirstBackoff, kLongestBackoff);
    complain("failed", fmt::format("{}; trying again in {}", counts_.problem,
                                   format_duration(backoff_.count())));
    queued_bytes_ += queue_.emplace_front(std::exchange(posting_, {})).bytes();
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
