// `format = 'alertmanager'`: Alertmanager is told what holds, again and again, and not what
// happened.

#include "adapters/connectors/alertmanager/alert_poster.hpp"
#include "adapters/job/places.hpp"
#include "adapters/live/streaming_sink.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace serve {
namespace {

class AlertmanagerSink : public StreamingSink, private Checkpointed {
 public:
  AlertmanagerSink(sql::Declaration declared, const SinkContext& context)
      : StreamingSink(context.format, context.format.make_encoder()),
        declared_(std::move(declared)),
        labelling_(declared_, context.format.layout().columns),
        resend_(declared_.settings.wall_time("resend").value_or(std::chrono::minutes(1))) {
    const RecordLayout& layout = context.format.layout();
    if (layout.shape != Shape::edge || layout.time_kind == TimeKind::ticks ||
        layout.time_kind == TimeKind::timeless)
      declared_.name.at.fail("alerts for Alertmanager need calendar times, and the shape 'edge'");
  }

  Checkpointed* state() override { return this; }

  void connect(Context& context) override {
    StreamingSink::connect(context);
    if (posters_.empty()) make_posters();
  }

  void start() override {
    for (const auto& poster : posters_) poster->start(context());
    has_started_ = true;
  }

  bool can_become(Endpoint& next) override {
    dynamic_cast<AlertmanagerSink&>(next).make_posters();
    return true;
  }

  /// The open alerts keep their labels.
  void become(Endpoint& next) override {
    StreamingSink::become(next);
    auto& other = dynamic_cast<AlertmanagerSink&>(next);
    labelling_ = other.labelling_;
    // A start with another script asks twice.
    if (other.posters_.empty()) return;
    const AlertTable::Alerts known =
        posters_.empty() ? AlertTable::Alerts() : posters_[0]->alerts();
    posters_ = std::exchange(other.posters_, {});
    for (const auto& poster : posters_) poster->add(known);
    if (has_started_) start();
  }

  void flush() override {
    StreamingSink::flush();
    AlertTable::Alerts changes = table_.take_changes();
    if (changes.empty()) return;
    std::unique_lock lock(mutex_);
    unkept_.emplace(++flushes_, std::move(changes));
    lock.unlock();
    context().after_results_kept(name().text, [this, last = flushes_] { release(last); });
  }

  void see_clock(Time now) override {
    if (now < next_sweep_) return;
    next_sweep_ = now + resend_.count();
    table_.forget_old(now);
  }

  void tick() override {
    for (const auto& poster : posters_) poster->wake();
  }

  void hurry() override {
    for (const auto& poster : posters_) poster->wake(true);
  }

  void report(Report& report) override {
    for (const auto& poster : posters_) poster->report(report);
  }

  bool has_unsent() const override {
    return std::ranges::any_of(posters_, &AlertPoster::has_unsent);
  }

  void stop() override {
    for (const auto& poster : posters_) poster->stop();
  }

 private:
  /// The calls need not come in order.
  void release(std::uint64_t last) {
    const std::scoped_lock lock(mutex_);
    for (; !unkept_.empty() && unkept_.begin()->first <= last; unkept_.erase(unkept_.begin())) {
      for (const auto& poster : posters_) poster->add(unkept_.begin()->second);
    }
    tick();
  }

  void make_posters() {
    posters_.clear();
    for (net::Address& address : urls_at(*declared_.place)) {
      if (address.path == "/") address.path = "/api/v2/alerts";
      posters_.push_back(std::make_unique<AlertPoster>(declared_, std::move(address), resend_));
    }
  }

  void hand_over(Chunk text) override {
    for_each_line(*text, [&, now = to_time(context().clock.now())](std::string_view line) {
      if (const EdgeRecord record(line); record.is_event) table_.see(record, labelling_, now);
    });
  }

  void restore(const Start& start) override {
    if (start.saved != nullptr) table_.restore(start.saved->bytes);
  }
  void reset(Time now, const std::map<std::string, Time>& /*ctis*/) override {
    table_.end_all(now);
  }
  Snapshot snapshot() override { return {.bytes = table_.save()}; }

  sql::Declaration declared_;
  AlertTable::Labelling labelling_;
  Duration resend_;
  // For the query's thread.
  AlertTable table_;
  Time next_sweep_ = kAlways;
  std::uint64_t flushes_ = 0;
  /// The changes of each flush, until their cause is on disk.
  std::mutex mutex_;
  std::map<std::uint64_t, AlertTable::Alerts> unkept_;
  // For the network's.
  std::vector<std::unique_ptr<AlertPoster>> posters_;
  bool has_started_ = false;
};

}  // namespace
}  // namespace serve

Connector alertmanager_connector() {
  const auto claims = [](sql::Declaration& declared) {
    return declared.place && is_address(declared.place->text) &&
           same_name(declared.settings.text("format").value_or(""), "alertmanager");
  };
  return {"alertmanager", claims, nullptr, make_endpoint<serve::AlertmanagerSink, SinkContext>};
}

}  // namespace whilst
