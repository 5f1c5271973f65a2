#include "adapters/connectors/kafka/topic_sink.hpp"

#include <fmt/core.h>

#include <thread>

#include "adapters/connectors/kafka/message_encoder.hpp"
#include "adapters/connectors/kafka/open_messages.hpp"
#include "adapters/connectors/kafka/publisher.hpp"
#include "adapters/connectors/kafka/schema_registry.hpp"
#include "adapters/connectors/kafka/topic_writer.hpp"
#include "adapters/live/streaming_sink.hpp"
#include "engine/store/scratch_file.hpp"

namespace whilst::kafka {
namespace {

using namespace std::chrono_literals;

Subscriber encoding_with(const std::shared_ptr<MessageEncoder>& encoder,
                         const std::function<void(MessageBatch)>& take) {
  Subscriber subscriber{[=](const EventBatch& events) { take(encoder->encode(events)); }};
  if (encoder->has_ctis()) subscriber.on_cti = [=](Time cti) { take(encoder->encode_cti(cti)); };
  return subscriber;
}

/// The results wait in a file, so that a run which fails or is interrupted writes nothing, and
/// holds up no reader with an open transaction.
class CommittedTopic : public Sink {
 public:
  CommittedTopic(sql::Declaration declared, const SinkContext& context)
      : Sink(context.format),
        declared_(std::move(declared)),
        topic_(declared_),
        encoder_(std::make_shared<MessageEncoder>(declared_, context.format)) {}

  Subscriber subscriber() override {
    return encoding_with(encoder_, [this](const MessageBatch& batch) {
      const std::string bytes = pack(batch);
      file_->append(bytes);
      sizes_.push_back(bytes.size());
    });
  }
  void begin_run() override {
    if (encoder_->avro() != nullptr) registry_.emplace(declared_);
    file_.emplace("");
    with_patience([this] { writer_.emplace(topic_, writer_options()); });
  }
  void commit_run() override {
    try {
      write_all();
    } catch (const Unavailable& error) {
      writer_->abort();
      fail(error);
    }
  }

 private:
  using SteadyClock = std::chrono::steady_clock;

  TopicWriter::Options writer_options() {
    const auto on_wait = [this](const std::string& reason) {
      if (SteadyClock::now() - moved_at_ > kPatienceLater) throw Unavailable(reason);
    };
    // It is the longest that brokers allow by default.
    return {declared_.settings.text("transactional_id").value_or("whilst-output-" + random_id()),
            15min, on_wait};
  }
  void with_patience(const std::function<void()>& action) {
    for (moved_at_ = SteadyClock::now();; std::this_thread::sleep_for(200ms)) {
      try {
        action();
        return;
      } catch (const Unavailable& error) {
        if (SteadyClock::now() - moved_at_ >= kPatienceAtFirst) fail(error);
      }
    }
  }
  void write_all() {
    std::uint64_t offset = 0;
    writer_->begin();
    for (const std::size_t size : sizes_) {
      const auto batch =
          Unpacker(file_->read(std::exchange(offset, offset + size), size)).take<MessageBatch>();
      const std::string prefix =
          registry_ ? registry_->prefix_for(topic_.name(), batch.schema) : "";
      moved_at_ = SteadyClock::now();
      batch.for_each([&](const OutgoingMessage& message) { writer_->send(message, prefix); });
    }
    moved_at_ = SteadyClock::now();
    writer_->commit("");
  }
  [[noreturn]] void fail(const Unavailable& error) const {
    throw RunError(
        fmt::format("output {}: {}: {}", quote(name().text), topic_.address(), error.what()));
  }

  sql::Declaration declared_;
  Topic topic_;
  std::shared_ptr<MessageEncoder> encoder_;
  std::optional<SchemaRegistry> registry_;
  std::optional<ScratchFile> file_;
  std::vector<std::size_t> sizes_;
  std::optional<TopicWriter> writer_;
  SteadyClock::time_point moved_at_;
};

class PublishedTopic : public Sink, Checkpointed {
 public:
  PublishedTopic(sql::Declaration declared, const SinkContext& context)
      : Sink(context.format),
        declared_(std::move(declared)),
        encoder_(std::make_shared<MessageEncoder>(declared_, context.format)),
        blank_(context.format, *encoder_),
        messages_(serve::read_queue_limit(declared_.settings, context)),
        publisher_(name().text, messages_) {
    const Topic checked(declared_);
    publisher_.set_target(declared_);
  }

  Checkpointed* state() override { return this; }
  void connect(serve::Context& context) override {
    context_ = &context;
    Publisher::check_target(declared_);
  }
  bool can_become(Endpoint& next) override {
    auto& other = dynamic_cast<PublishedTopic&>(next);
    Publisher::check_target(other.declared_);
    other.target_ = this;
    return true;
  }
  void become(Endpoint& next) override {
    const auto& other = dynamic_cast<PublishedTopic&>(next);
    declared_ = other.declared_;
    blank_ = other.blank_;
    follow_this_spelling();
    publisher_.set_target(declared_);
  }
  void start() override { publisher_.start(*context_); }
  void tick() override { publisher_.wake(); }
  void report(Report& report) override { publisher_.report(report); }
  bool has_unsent() const override { return messages_.size() > 0; }
  void stop() override { publisher_.stop(); }
  void finish() override {
    if (messages_.size() == 0) return;
    context_->log.say(fmt::format("output {}: {} not written to its topic{}", quote(name().text),
                                  count_of(messages_.size(), "message"),
                                  context_->has_state ? ", and kept for the next start" : ""));
    if (!context_->has_state) left_ = take_all(name().text, messages_, "the server stopped first");
  }

  Subscriber subscriber() override {
    return encoding_with(encoder_, std::bind_front(&PublishedTopic::collect, target_));
  }
  void await_checkpoint() override { ++awaited_; }
  void flush() override {
    if (context_ == nullptr || (context_->has_state && awaited_ > saved_)) return;
    for (MessageBatch& batch : std::exchange(collected_, {}))
      context_->has_state ? add_once_logged(std::move(batch)) : add_at_once(std::move(batch));
  }
  std::vector<Undelivered> take_undelivered() override {
    std::ranges::move(publisher_.take_given_up(), std::back_inserter(left_));
    return std::exchange(left_, {});
  }

  static std::vector<Undelivered> take_all(const std::string& output, MessageLog& messages,
                                           const char* reason) {
    std::vector<Undelivered> all;
    for (messages.release_before(messages.end()); messages.size() > 0;) {
      const auto [first, batch] = messages.next(UINT64_MAX);
      batch.for_each([&](const OutgoingMessage& message) {
        all.push_back(undelivered(output, message, reason));
      });
      messages.written_before(first + batch.count);
    }
    return all;
  }

 private:
  void restore(const Start& start) override {
    notify_ = start.notify;
    messages_.keep_in(start.store);
    if (start.saved == nullptr) return;
    Unpacker saved(start.saved->bytes);
    messages_.restore(saved);
    open_ = saved.take<OpenMessages>();
  }
  void see_note(std::string_view note) override { add(Unpacker(note).take<MessageBatch>()); }
  void reset(Time now, const std::map<std::string, Time>& ctis) override {
    const auto tell = [this](const std::string& reason) {
      notify_(fmt::format("output {}: not all that is open on its topic is ended, since {}",
                          quote(name().text), reason));
    };
    if (open_.has_overflowed())
      tell(fmt::format("over {} have been open", count_of(OpenMessages::kMost, "event")));
    MessageBatch ends =
        open_.end_all(now, ctis.contains(name().text) ? ctis.at(name().text) : kAlways);
    if (ends.count == 0) return;
    if (ends.schema.empty() || declared_.settings.find("registry") != nullptr) {
      messages_.add(std::move(ends));
    } else {
      tell("that is in Avro, and it has no `registry` now");
    }
  }
  void recover_note(std::string_view note) override {
    auto batch = Unpacker(note).take<MessageBatch>();
    open_.see(batch);
    messages_.recover(std::move(batch));
  }
  void recovered(const Stats& /*stats*/) override { follow_this_spelling(); }
  /// What has awaited a checkpoint is in no note, and is released by this.
  Snapshot snapshot() override {
    for (MessageBatch& batch : std::exchange(collected_, {})) add(std::move(batch));
    Snapshot saved = messages_.snapshot();
    saved.bytes += pack(open_);
    saved.commit = [this, end = messages_.end(), awaited = awaited_] {
      messages_.release_before(end);
      saved_ = awaited;
    };
    return saved;
  }

  void follow_this_spelling() {
    if (!open_.is_spelt_as(blank_)) open_ = blank_;
  }
  /// With a state folder. Returns the number that follows it.
  std::uint64_t add(MessageBatch batch) {
    open_.see(batch);
    return messages_.add(std::move(batch));
  }
  void collect(MessageBatch batch) {
    constexpr std::size_t kFullBytes = std::size_t{256} * 1024;
    messages_.leave_out_recovered(batch);
    if (batch.count == 0) return;
    if (collected_.empty() || collected_.back().schema != batch.schema ||
        collected_.back().bytes.size() >= kFullBytes) {
      flush();
      collected_.push_back(std::move(batch));
      return;
    }
    collected_.back().count += batch.count;
    collected_.back().bytes += batch.bytes;
  }
  void add_once_logged(MessageBatch batch) {
    context_->log_results(name().text, pack(batch));
    context_->after_kept([this, end = add(std::move(batch))] {
      messages_.release_before(end);
      publisher_.wake();
    });
  }
  /// The query waits for a topic that is slow, but not for one that is down.
  void add_at_once(MessageBatch batch) {
    while (messages_.is_full() && !publisher_.has_problem()) std::this_thread::sleep_for(5ms);
    if (messages_.is_full()) {
      batch.for_each([this](const OutgoingMessage& message) {
        publisher_.give_up(message, "the queue is past `queue_limit`");
      });
      return;
    }
    messages_.release_before(messages_.add(std::move(batch)));
    publisher_.wake();
  }

  sql::Declaration declared_;
  std::shared_ptr<MessageEncoder> encoder_;
  OpenMessages blank_;
  OpenMessages open_;
  Notify notify_;
  /// The one that has become this, if any.
  PublishedTopic* target_ = this;
  const serve::Context* context_ = nullptr;
  std::vector<MessageBatch> collected_;
  /// Results are held while the query that gives them has no checkpoint, as at a start.
  std::uint64_t awaited_ = 1;
  std::atomic<std::uint64_t> saved_ = 0;
  std::vector<Undelivered> left_;
  MessageLog messages_;
  Publisher publisher_;
};

}  // namespace

std::shared_ptr<Sink> make_topic_sink(sql::Declaration output, const SinkContext& context) {
  if (context.is_served) return make_endpoint<PublishedTopic>(std::move(output), context);
  return make_endpoint<CommittedTopic>(std::move(output), context);
}

std::vector<Undelivered> abandon_messages(const std::string& output, const Snapshot& saved,
                                          StateStore& store) {
  MessageLog messages(0);
  messages.keep_in(store);
  Unpacker bytes(saved.bytes);
  messages.restore(bytes);
  return PublishedTopic::take_all(output, messages, "it no longer goes to a topic");
}

}  // namespace whilst::kafka
