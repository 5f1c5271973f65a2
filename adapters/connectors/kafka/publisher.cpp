#include "adapters/connectors/kafka/publisher.hpp"

#include <fmt/core.h>

#include "adapters/connectors/kafka/schema_registry.hpp"
#include "adapters/connectors/kafka/topic_writer.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {

using namespace std::chrono_literals;

/// One producer, from its start to its first failure.
struct Publisher::Session {
  std::shared_ptr<const sql::Declaration> target;
  Topic topic;
  std::optional<SchemaRegistry> registry{};
  std::optional<TopicWriter> writer{};
};

Undelivered undelivered(const std::string& output, const OutgoingMessage& message,
                        std::string reason) {
  return {output, std::move(reason), text_or_hex(message.value), std::string(message.key), 0, {}};
}

void Publisher::check_target(sql::Declaration declared) {
  const Client client(Topic(declared), {}, {});
  if (declared.settings.find("registry") != nullptr) const SchemaRegistry registry(declared);
}

void Publisher::set_target(sql::Declaration declared) {
  const std::scoped_lock lock(mutex_);
  target_ = std::make_shared<const sql::Declaration>(std::move(declared));
}

void Publisher::start(const serve::Context& context) {
  context_ = &context;
  thread_.start(context.fail);
}

void Publisher::wake() {
  if (!is_woken_.exchange(true)) thread_.post([this] { work(); });
}

void Publisher::stop() {
  is_stopping_ = true;
  thread_.stop();
  session_.reset();
}

void Publisher::work() {
  is_woken_ = false;
  if (SteadyClock::now() < next_try_) return;
  try {
    connect();
    while (!is_stopping_ && publish_next()) connect();
    if (SteadyClock::now() - began_ < 2s) return;
    began_ = SteadyClock::now();
    session_->writer->probe();
  } catch (const Unavailable& error) {
    on_failure(error.what());
  } catch (const QueryError& error) {
    on_failure(error.what());
  }
}

void Publisher::on_failure(const std::string& reason) {
  if (session_ && session_->writer) session_->writer->abort();
  session_.reset();
  next_try_ = SteadyClock::now() + 500ms;
  if (!is_stopping_) set_problem(reason);
}

void Publisher::connect() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const sql::Declaration> target = target_;
  lock.unlock();
  if (session_ && session_->target == target) return;
  began_ = SteadyClock::now();
  sql::Declaration declared = *target;
  session_ = std::make_shared<Session>(target, Topic(declared));
  if (declared.settings.find("registry") != nullptr) session_->registry.emplace(declared);
  const std::string id = messages_.id();
  session_->writer.emplace(
      session_->topic,
      TopicWriter::Options{
          declared.settings.text("transactional_id").value_or("whilst-output-" + id), 60s,
          std::bind_front(&Publisher::on_wait, this)});
  std::uint64_t written = 0;
  for (const std::string& receipt : session_->writer->receipts()) {
    if (receipt.starts_with(id + ' '))
      written = std::max(written, static_cast<std::uint64_t>(
                                      parse_integer(receipt.substr(id.size() + 1)).value_or(0)));
  }
  if (written > messages_.end()) {
    // Those receipts would stand for other messages from now on.
    messages_.renew_id();
    throw Unavailable(
        "the state folder is older than the topic, so results since then are repeated");
  }
  messages_.written_before(written);
  if (messages_.size() == 0) set_problem("");
}

/// False if there was nothing to write.
bool Publisher::publish_next() {
  const auto [first, batch] = messages_.next(most_);
  if (batch.count == 0) return false;
  began_ = SteadyClock::now();
  if (!batch.schema.empty() && !session_->registry)
    throw Unavailable("its backlog is in Avro, and it has no `registry` now");
  const std::string prefix =
      batch.schema.empty() ? ""
                           : session_->registry->prefix_for(session_->topic.name(), batch.schema);
  TopicWriter& writer = *session_->writer;
  std::vector<OutgoingMessage> keyless;
  try {
    writer.begin();
    batch.for_each([&](const OutgoingMessage& message) {
      is_known_to_be_refused(message) ? keyless.push_back(message) : writer.send(message, prefix);
    });
    writer.commit(fmt::format("{} {}", messages_.id(), first + batch.count));
  } catch (const TopicWriter::Refused& error) {
    writer.abort();
    const std::shared_ptr<Session> failed = std::exchange(session_, nullptr);
    most_ = std::max<std::uint64_t>(batch.count / 2, 1);
    if (batch.count > 1) return true;
    batch.for_each([&](const OutgoingMessage& message) {
      if (dynamic_cast<const TopicWriter::Invalid*>(&error) != nullptr && !message.has_key())
        refusal_of_keyless_ = {failed->target, error.what(), SteadyClock::now() + 1min};
      give_up(message, error.what());
    });
    messages_.written_before(first + 1);
    return true;
  }
  for (const OutgoingMessage& message : keyless) give_up(message, refusal_of_keyless_.reason);
  most_ = most_ > UINT64_MAX / 2 ? most_ : most_ + (most_ + 1) / 2;
  messages_.written_before(first + batch.count);
  set_problem("");
  const std::scoped_lock lock(mutex_);
  written_ += batch.count - keyless.size();
  return true;
}

bool Publisher::is_known_to_be_refused(const OutgoingMessage& message) const {
  return !message.has_key() && refusal_of_keyless_.target == session_->target &&
         began_ < refusal_of_keyless_.until;
}

void Publisher::on_wait(const std::string& reason) {
  if (is_stopping_ || SteadyClock::now() - began_ > 60s) throw Unavailable(reason);
  if (SteadyClock::now() - began_ > 3s) set_problem(reason);
}

void Publisher::set_problem(const std::string& problem) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(problem_, problem) == problem) return;
  const std::string owner = fmt::format("output {}: {}", quote(output_), target_->place->text);
  context_->log.say_sparingly(
      owner, fmt::format("{}: {}", owner, problem.empty() ? "is written to again" : problem));
}

bool Publisher::has_problem() const {
  const std::scoped_lock lock(mutex_);
  return !problem_.empty();
}

void Publisher::give_up(const OutgoingMessage& message, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  ++dropped_;
  given_up_.push_back(undelivered(output_, message, reason));
  const std::string owner = "output " + quote(output_);
  context_->log.say_sparingly(
      owner + " dropped",
      fmt::format("{}: {}, so this is dropped: {}", owner, reason, quote(given_up_.back().text)));
}

std::vector<Undelivered> Publisher::take_given_up() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(given_up_, {});
}

void Publisher::report(Report& report) const {
  const std::scoped_lock lock(mutex_);
  report.count("/kafka/written", written_, {"kafka_written_total", "Messages committed."});
  report.count("/kafka/dropped", dropped_, {"kafka_dropped_total", "Messages given up on."});
  report.count("/kafka/queued", messages_.size(), {"kafka_queued_messages", "Messages that wait."});
  report.text("/kafka/problem", problem_);
  report.troubles.push_back(
      {"topic_dropped", count_of(dropped_, "message") + " had to be given up", dropped_});
  if (!problem_.empty()) report.troubles.push_back({"topic_not_written", problem_});
}

}  // namespace whilst::kafka
