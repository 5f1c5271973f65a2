#include "adapters/connectors/webhook/webhook.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/live/limits.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

constexpr std::chrono::seconds kLongestRetryAfter = std::chrono::hours(1);
constexpr Duration kPatienceWithRefusals = std::chrono::seconds(5);
/// The receiver says that a 500 is its own fault, and may yet mend it.
constexpr Duration kPatienceWithErrors = std::chrono::minutes(10);
constexpr Duration kLongestUsualWait = std::chrono::seconds(30);
constexpr std::size_t kMostReplyBytes = 1024;

/// Whether the receiver is up, and might take another record. A passing 500 is common, so one
/// counts only if it `is_repeated`.
bool is_refusal(int status, bool is_repeated) {
  if (status == 500) return is_repeated;
  return status >= 300 && status < 500 && status != 408 && status != 429;
}

}  // namespace

Webhook::Webhook(sql::Declaration declared, const SinkContext& context)
    : StreamingSink(context.format, context.format.make_encoder()),
      declared_(std::move(declared)),
      message_(declared_, context.format.layout()),
      outbox_(name().text, read_queue_limit(declared_.settings, context),
              OpenRecords::of(context.format)),
      order_(outbox_) {
  if (!context.format.is_jsonl())
    declared_.place->at.fail(
        "a webhook's format is 'jsonl', 'slack', 'pagerduty' or 'alertmanager'");
  if (!declared_.place->text.starts_with("env://"))
    message_.check_address(url_at(*declared_.place), declared_.place->at);
}

Webhook::Receiver::Receiver(Webhook& webhook)
    : HttpPeer(webhook.declared_, url_at(*webhook.declared_.place)), message(webhook.message_) {
  message.read_secrets();
  for (const auto& [name, value] : headers) message.add_secret(value);
  message.add_secret(address.path);
}

void Webhook::connect(Context& context) {
  StreamingSink::connect(context);
  if (!receiver_) receiver_ = std::make_shared<Receiver>(*this);
}

bool Webhook::can_become(Endpoint& next) {
  auto& other = dynamic_cast<Webhook&>(next);
  other.message_.check_can_follow(message_);
  other.receiver_ = std::make_shared<Receiver>(other);
  return true;
}

void Webhook::become(Endpoint& next) {
  StreamingSink::become(next);
  const std::scoped_lock lock(mutex_);
  receiver_ = dynamic_cast<Webhook&>(next).receiver_;
  message_ = dynamic_cast<Webhook&>(next).message_;
}

std::shared_ptr<Webhook::Receiver> Webhook::receiver() const {
  const std::scoped_lock lock(mutex_);
  return receiver_;
}

void Webhook::start() {
  poster_.start(context().fail);
  tick();
}

void Webhook::stop() {
  is_stopping_ = true;
  poster_.stop();
}

void Webhook::finish() {
  const std::size_t left = outbox_.size();
  if (left == 0) return;
  context().log.say(fmt::format("output {}: {} not delivered to its webhook{}", quote(name().text),
                                count_of(left, "record"),
                                context().has_state ? ", and kept for the next start" : ""));
  if (!context().has_state) outbox_.give_up_all("the server stopped before the webhook took it");
}

void Webhook::report(Report& report) {
  const std::scoped_lock lock(mutex_);
  const std::size_t queued = outbox_.size();
  report.count("/webhook/delivered", counts_.delivered,
               {"webhook_delivered_total", "Records delivered."});
  report.count("/webhook/failures", counts_.failures,
               {"webhook_failures_total", "Requests that failed."});
  report.count("/webhook/dropped", counts_.dropped,
               {"webhook_dropped_total", "Records given up on."});
  report.count("/webhook/queued", queued, {"webhook_queued_records", "Records that wait."});
  report.text("/webhook/problem", counts_.problem);
  report.troubles.push_back(
      {"webhook_dropped",
       count_of(counts_.dropped, "record") + " for its webhook had to be given up",
       counts_.dropped});
  if (const std::string why = why_held(queued); !why.empty())
    report.troubles.push_back({"webhook_held", fmt::format("{} queued for its webhook: {}",
                                                           count_of(queued, "record"), why)});
}

std::string Webhook::why_held(std::size_t queued) {
  const Duration now = context().clock.uptime();
  if (const std::uint64_t settled = counts_.delivered + counts_.dropped; settled >= owed_) {
    owed_ = settled + queued;
    owed_since_ = now;
  }
  if (queued == 0) return {};
  if (!counts_.problem.empty() || now - owed_since_ < kLongestUsualWait) return counts_.problem;
  return "it is over " + format_duration(kLongestUsualWait.count()) + " behind";
}

/// No result is posted before what caused it is on disk, or a crash could take it back.
void Webhook::hand_over(Chunk text) {
  context().log_note(name().text, *text);
  context().after_results_kept(name().text, [this, added = outbox_.add(*text)] {
    outbox_.release(added);
    tick();
  });
  const std::scoped_lock lock(mutex_);
  const std::uint64_t dropped = outbox_.trim();
  if (dropped == 0) return;
  counts_.dropped += dropped;
  complain("full", fmt::format("its queue is past `queue_limit`, so the oldest records are "
                               "dropped: {} so far",
                               counts_.dropped));
}

void Webhook::tick() {
  if (!is_woken_.exchange(true)) poster_.post([this] { post_all(); });
}

void Webhook::hurry() {
  poster_.post([this] {
    backoff_ = backoff_until_ = {};
    order_.hurry();
    post_all();
  });
}

void Webhook::post_all() {
  is_woken_ = false;
  while (!is_stopping_ && post_next()) {
  }
}

/// False if there is nothing to post just now.
bool Webhook::post_next() {
  const Clock& clock = context().clock;
  const Duration began = clock.uptime();
  if (began < std::max(backoff_until_, retry_after_)) return false;
  const std::optional<Outbox::Number> number = order_.next(began);
  if (!number) return false;

  const Outbox::Post& post = outbox_.taken(*number);
  const std::shared_ptr<Receiver> to = receiver();
  net::HttpClient::Headers headers = to->headers;
  headers.emplace_back("Idempotency-Key", post.key);
  std::string fault;
  const std::string body = to->message.of(post.body, fault);
  std::optional<net::HttpAnswer> answer = to->client.post(std::move(headers), body, [&] {
    return is_stopping_ || clock.uptime() >= began + kWebhookTime;
  });
  if (!answer && is_stopping_) return false;
  if (!answer) answer = {.text = problem_in(answer, kWebhookTime)};

  const std::scoped_lock lock(mutex_);
  if (!fault.empty())
    complain("body", fmt::format("`body` fails, so the plain record is posted: {}", fault));
  const Duration now = clock.uptime();
  if (answer->status / 100 == 2) {
    on_accepted(*number, now);
    return true;
  }
  ++counts_.failures;
  counts_.problem = problem_in(answer, kWebhookTime);
  const Duration not_before = now + std::min(answer->retry_after, kLongestRetryAfter);
  if (is_refusal(answer->status, failures_ >= 2 || order_.has_any_aside())) {
    order_.rest_until(not_before);
    on_refused(*number, std::move(*answer), now);
  } else {
    retry_after_ = not_before;
    on_failed(now);
  }
  return true;
}

void Webhook::on_accepted(Outbox::Number number, Duration now) {
  failures_ = 0;
  backoff_ = {};
  ++counts_.delivered;
  order_.accepted(now);
  outbox_.done(number);
  if (counts_.problem.empty() || order_.has_any_aside()) return;
  counts_.problem.clear();
  complain("mended", "it takes records again");
}

void Webhook::on_refused(Outbox::Number number, net::HttpAnswer answer, Duration now) {
  failures_ = 0;
  backoff_ = {};
  const std::string record = quote(outbox_.taken(number).body);
  if (!order_.refused(now, answer.status == 500 ? kPatienceWithErrors : kPatienceWithRefusals)) {
    complain("refused", fmt::format("{}, so this is set aside, and will be tried again: {}",
                                    counts_.problem, record));
    return;
  }
  ++counts_.dropped;
  complain("given up",
           fmt::format("{} while it took others, so this is dropped: {}", counts_.problem, record));
  answer.text = receiver_->message.without_secrets(std::move(answer.text));
  answer.text.resize(std::min(answer.text.size(), kMostReplyBytes));
  outbox_.give_up(number, "the webhook refused it, and took others", std::move(answer));
  if (!order_.has_any_aside()) counts_.problem.clear();
}

void Webhook::on_failed(Duration now) {
  ++failures_;
  backoff_ = next_backoff(backoff_);
  backoff_until_ = now + backoff_;
  complain("failed", fmt::format("{}; trying again in {}", counts_.problem,
                                 format_duration(std::max(backoff_, retry_after_ - now).count())));
}

/// With the lock held.
void Webhook::complain(std::string_view topic, std::string_view problem) const {
  const std::string owner = "output " + quote(name().text);
  context().log.say_sparingly(
      fmt::format("{} {}", owner, topic),
      fmt::format("{}: webhook {}: {}", owner, receiver_->address.text(), problem));
}

}  // namespace whilst::serve

namespace whilst {

Connector webhook_connector() {
  const auto claims = [](const sql::Declaration& declared) {
    return declared.place && serve::is_url(declared.place->text);
  };
  return {"webhook", claims, nullptr, make_endpoint<serve::Webhook, SinkContext>,
          serve::abandon_outbox};
}

}  // namespace whilst
