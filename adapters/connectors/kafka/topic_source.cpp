#include "adapters/connectors/kafka/topic_source.hpp"

#include <fmt/core.h>

#include "adapters/connectors/kafka/consumer_group.hpp"
#include "adapters/connectors/kafka/infer_columns.hpp"
#include "adapters/connectors/kafka/message_preparer.hpp"
#include "adapters/connectors/kafka/message_sender.hpp"
#include "adapters/connectors/kafka/schema_registry.hpp"
#include "adapters/io/output_file.hpp"
#include "adapters/job/file_rules.hpp"
#include "adapters/job/message_text.hpp"
#include "adapters/live/context.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

using namespace std::chrono_literals;
using SteadyClock = TopicReader::Clock;

/// What a run's source and a server's have in common.
class TopicSource : public PulledSource {
 public:
  TopicSource(sql::Declaration input, SourceContext context)
      : PulledSource(std::move(input)),
        context_(std::move(context)),
        reading_{.topic = Topic(declaration()),
                 .is_bounded = !context_.is_served,
                 .since = Bound::read(declaration().settings, "since"),
                 .until = Bound::read(declaration().settings, "until")},
        text_(text_of_messages(declaration(), *context_.extensions, context_.is_served)) {
    reading_.most_bytes = std::min(reading_.most_bytes, context_.most_held / 8);
    if (text_.format.name() == "avro") SchemaRegistry::check_option(declaration());
    if (declaration().settings.choice<bool>("gaps", {{"fail", false}, {"skip", true}}) == true)
      reading_.on_gap = [this](const std::string& gap) { on_gap(gap); };
  }

  sql::BoundInput add_to(Query& query) override {
    if (!declared().columns) blame([this] { infer(); });
    return text_.add_to(query, declared(), false);
  }
  record::InputDescription describe() const override { return text_.describe(*this); }

  void open(BatchProducer producer, const Sending& sending) override {
    producer_ = std::move(producer);
    batch_size_ = sending.batch_size;
    Decoder::Options decoding = text_.decoding(*this, false, false, Conventions::system_time);
    reading_.prepare =
        preparer_.emplace(declared(), text_, decoding, context_.is_served).function();
    decoding =
        text_.decoding(*this, sending.keep_text, sending.is_recorded, Conventions::system_time);
    decoding.inferred_from = inferred_from_;
    sender_.emplace(text_, std::move(decoding), *producer_, reading_.topic.name(), reading_.marks);
    reader_.emplace(reading_);
  }
  BatchProducer& producer() override { return *producer_; }
  int descriptor() const override { return reader_->descriptor(); }
  bool is_manual() const override { return whilst::is_manual(text_.options); }

 protected:
  virtual void on_gap(const std::string& gap) {
    context_.notify(fmt::format("{}: {}", owner(), gap));
  }

  std::string owner() const {
    return fmt::format("input {}: {}", quote(name()), reading_.topic.address());
  }
  void blame(const std::function<void()>& action) const {
    try {
      action();
    } catch (const RunError& error) {
      throw RunError(fmt::format("{}: {}", owner(), error.what()));
    }
  }
  /// Returns whether there were any.
  bool send_messages() {
    messages_.clear();
    blame([this] { reader_->take(messages_, batch_size_); });
    sender_->send(messages_, *reader_);
    tell_of_tombstones();
    return !messages_.empty();
  }

  SourceContext context_;
  TopicReader::Options reading_;
  EndlessText text_;
  std::optional<BatchProducer> producer_;
  std::optional<MessagePreparer> preparer_;
  std::optional<MessageSender> sender_;
  std::optional<TopicReader> reader_;

 private:
  void tell_of_tombstones() {
    const auto is_tombstone = [](const Message& own) { return own.value().empty() && own.key(); };
    if (knows_of_tombstones_ || std::ranges::none_of(messages_, is_tombstone)) return;
    knows_of_tombstones_ = true;
    context_.notify(owner() +
                    ": it has tombstones, which are skipped, so what they delete stays; with "
                    "`tombstones = 'keep'` each is a record of nulls with its \"$key\"");
  }
  void infer() {
    MessagePreparer preparer(declared(), text_, std::nullopt, false);
    // A server's `since` may leave nothing to go by.
    TopicReader sample({.topic = reading_.topic,
                        .is_bounded = true,
                        .since = context_.is_served ? std::nullopt : reading_.since,
                        .until = reading_.until,
                        .prepare = preparer.function(),
                        .on_gap = [](const std::string& /*said_later*/) {}});
    declaration().columns = infer_columns(sample, text_, inferred_from_.emplace());
    if (!declared().columns) return;
    for (const Field& column : declared().message_columns) declaration().columns->push_back(column);
  }

  bool knows_of_tombstones_ = declared().settings.has("tombstones");
  std::optional<std::size_t> inferred_from_;
  std::size_t batch_size_ = 0;
  std::vector<Message> messages_;
};

class BoundedTopic : public TopicSource {
 public:
  using TopicSource::TopicSource;

  bool may_block() const override { return false; }
  Outcome send_more() override {
    const bool has_sent = send_messages();
    blame([this] { reader_->check_patience(); });
    if (!reader_->has_ended()) {
      // The runtime is idle again once it has taken this, whatever the messages held.
      if (has_sent) producer_->cti(kAlways);
      return has_sent ? Outcome::sent : Outcome::blocked;
    }
    producer_->end_input();
    return Outcome::ended;
  }
};

/// By their names, the topics that an input has read. A script may go back to an earlier one.
using MarksOfTopics = std::map<std::string, Marks>;

/// The offsets that the query has taken in, which lag behind the reader's.
class TopicState : public Checkpointed {
 public:
  explicit TopicState(const TopicReader::Options& reading)
      : topic_(reading.topic.name()), logged_topic_(topic_), has_since_(reading.since) {}

  const MarksOfTopics& marks() const { return marks_; }
  const std::string& folder_name() const { return folder_name_; }
  /// Each checkpoint's offsets are committed to it.
  void set_group(std::shared_ptr<ConsumerGroup> group) { group_ = std::move(group); }

  void restore(const Start& start) override {
    folder_name_ = resolved(start.store.path().string()).stem();
    if (start.saved != nullptr) Unpacker(start.saved->bytes)(logged_topic_, marks_);
  }
  void reset(Time /*now*/, const std::map<std::string, Time>& /*ctis*/) override {
    if (has_since_) marks_.clear();
  }
  void see(const Entry& entry) override {
    if (entry.position.empty()) return;
    Marks& own = marks_[logged_topic_];
    for (const auto& [partition, mark] : Unpacker(entry.position).take<Marks>()) {
      keep_those_of(mark.topic, own);
      own[partition] = mark;
    }
  }
  void recovered(const Stats& /*stats*/) override { logged_topic_ = topic_; }
  Snapshot snapshot() override {
    return {.bytes = pack(topic_, marks_),
            .commit = [group = group_, offsets = offsets_of(marks_[topic_])] {
              if (group) group->commit(offsets);
            }};
  }

 private:
  std::string topic_;
  /// In a recovery, that may be an earlier script's.
  std::string logged_topic_;
  bool has_since_;
  std::string folder_name_;
  MarksOfTopics marks_;
  std::shared_ptr<ConsumerGroup> group_;
};

class LiveTopic : public TopicSource {
 public:
  LiveTopic(sql::Declaration input, SourceContext context)
      : TopicSource(std::move(input), std::move(context)), state_(reading_) {
    if (const Setting* until = declaration().settings.find("until"))
      until->name_at.fail("a server reads on; `until` is for `whilst run` and `whilst why`");
    reading_.group = declaration().settings.text("group");
  }

  void set_use(const InputUse& use) override {
    Source::set_use(use);
    text_.check_use(*this);
  }
  Checkpointed* state() override { return &state_; }
  void follow(const Source& earlier) override {
    const auto* old = dynamic_cast<const LiveTopic*>(&earlier);
    if (old == nullptr) return;
    inherited_ = old->inherited_;
    if (old->sender_) inherited_[old->reading_.topic.name()] = old->sender_->marks();
  }
  void check_loss_of_past(const std::string& output) const override {
    if (reading_.since && !reading_.since->is_earliest()) return;
    declared().name.at.fail(fmt::format(
        "output {} needs this topic's earlier messages, and the input is past them; give the input "
        "a new name to read them again, or set `since` to 'latest' to do without",
        quote(output)));
  }
  void connect(serve::Context& context) override {
    log_ = &context.log;
    // So that a secret or a file that is missing refuses the script.
    const Client client(reading_.topic, {}, {});
    const MessagePreparer preparer(declared(), text_, std::nullopt, true);
  }

  void open(BatchProducer producer, const Sending& sending) override {
    inherited_.insert(state_.marks().begin(), state_.marks().end());
    reading_.marks = inherited_[reading_.topic.name()];
    has_state_ = sending.has_state;
    group_ = std::make_shared<ConsumerGroup>(
        reading_.topic,
        reading_.group.value_or(has_state_ ? "whilst-" + state_.folder_name() : "whilst"));
    state_.set_group(group_);
    TopicSource::open(std::move(producer), sending);
    producer_->keep_awake();
    is_open_ = true;
  }
  bool may_block() const override { return true; }

  Outcome send_more() override {
    const bool has_sent = send_messages();
    if (!has_state_ && SteadyClock::now() >= next_commit_) {
      group_->commit(offsets_of(sender_->marks()));
      next_commit_ = SteadyClock::now() + 1s;
    }
    const std::scoped_lock lock(mutex_);
    tell_of_change(problem_, reader_->problem(), "is read again");
    replaced_bytes_ += sender_->take_replaced_bytes();
    lag_ = reader_->lag();
    partitions_ = sender_->marks().size();
    caught_up_to_ = reader_->caught_up_to();
    return has_sent ? Outcome::sent : Outcome::blocked;
  }

  /// It is not idle while messages may be waiting, as they may when the brokers do not answer.
  void see_clock(Time /*now*/) override {
    const std::scoped_lock lock(mutex_);
    if (is_open_ && (!caught_up_to_ || SteadyClock::now() - *caught_up_to_ > 600ms))
      producer_->keep_awake();
  }
  void finish() override {
    if (is_open_ && !has_state_) group_->commit(offsets_of(sender_->marks()));
  }

  void report(Report& report) override {
    const std::string refusal = is_open_ ? group_->problem() : "";
    const std::scoped_lock lock(mutex_);
    if (problem_.empty()) {
      tell_of_change(group_problem_,
                     refusal.empty() ? ""
                                     : fmt::format("the group {} takes no offsets: {}",
                                                   quote(group_->name()), refusal),
                     "its group takes offsets again");
    }
    report_replaced_bytes(replaced_bytes_, report);
    report.count("/kafka/lag", lag_, {"kafka_input_lag", "Offsets that are known to be unread."});
    report.count("/kafka/partitions", partitions_,
                 {"kafka_input_partitions", "Partitions that are read."});
    report.text("/kafka/group", is_open_ ? group_->name() : "");
    report.text("/kafka/problem", problem_.empty() ? group_problem_ : problem_);
    if (!problem_.empty()) report.troubles.push_back({"topic_not_read", problem_});
    report.troubles.push_back({"topic_gap", last_gap_, gaps_});
  }

 private:
  void on_gap(const std::string& gap) override {
    TopicSource::on_gap(gap);
    const std::scoped_lock lock(mutex_);
    last_gap_ = gap;
    ++gaps_;
  }
  void tell_of_change(std::string& known, const std::string& problem, std::string_view mended) {
    if (problem == known) return;
    known = problem;
    log_->say_sparingly(owner(),
                        fmt::format("{}: {}", owner(), problem.empty() ? mended : problem));
  }

  TopicState state_;
  MarksOfTopics inherited_;
  serve::Log* log_ = nullptr;
  bool has_state_ = false;
  std::shared_ptr<ConsumerGroup> group_;
  SteadyClock::time_point next_commit_;
  std::atomic<bool> is_open_ = false;

  std::mutex mutex_;  // For the rest.
  std::optional<SteadyClock::time_point> caught_up_to_;
  std::string problem_;
  std::string group_problem_;
  std::string last_gap_;
  std::uint64_t gaps_ = 0;
  std::uint64_t lag_ = 0;
  std::uint64_t partitions_ = 0;
  std::uint64_t replaced_bytes_ = 0;
};

}  // namespace

std::shared_ptr<Source> make_topic_source(sql::Declaration input, const SourceContext& context) {
  if (context.is_served) return make_endpoint<LiveTopic>(std::move(input), context);
  return make_endpoint<BoundedTopic>(std::move(input), context);
}

}  // namespace whilst::kafka
