// The option `follow`: a file or a glob that is read as it grows.

#include <fmt/format.h>
#include <fnmatch.h>

#include <mutex>
#include <queue>

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/connectors/follow/followed_files.hpp"
#include "adapters/formats/registry.hpp"
#include "adapters/io/output_file.hpp"
#include "adapters/io/transcoder.hpp"
#include "adapters/job/endless_text.hpp"
#include "adapters/job/file_rules.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// What an entry changes in the position. A bookmark's head and header are left out unless the head
/// has changed.
struct FollowStep {
  FollowPosition changed{};
  std::vector<std::uint64_t> forgotten{};

  auto fields() { return std::tie(changed, forgotten); }
};

/// The position as the query has it, which lags behind the reader's.
class FollowState : public Checkpointed {
 public:
  const FollowPosition& position() const { return position_; }

  void restore(const Start& start) override {
    if (start.saved != nullptr) Unpacker(start.saved->bytes)(position_);
  }

  void see(const Entry& entry) override {
    if (entry.position.empty()) return;
    auto step = Unpacker(entry.position).take<FollowStep>();
    position_.since = step.changed.since;
    for (const std::uint64_t number : step.forgotten) position_.files.erase(number);
    for (auto& [number, mark] : step.changed.files) {
      const Bookmark& known = position_.files[number];
      if (mark.head.empty()) std::tie(mark.head, mark.header) = std::tie(known.head, known.header);
      position_.files[number] = std::move(mark);
    }
  }

  Snapshot snapshot() override { return {.bytes = pack(position_)}; }

 private:
  FollowPosition position_{.since = Conventions::system_time()};
};

/// No file need be there to settle it.
sql::Declaration with_format_by_name(sql::Declaration declared) {
  const Location at = declared.place->at;
  if (is_packed(declared.place->text))
    at.fail("a packed file does not grow, so it cannot be followed");
  if (const Setting* reload = declared.settings.find("reload"))
    reload->name_at.fail(
        "give either `follow`, for a log, or `reload`, for a file that is replaced");
  if (declared.settings.find("format") != nullptr) return declared;
  const std::vector<std::string> files = files_to_follow(declared.place->text);
  const std::string first = files.empty() ? declared.place->text : files[0];
  declared.settings.add({"format", format_by_extension(first).value_or("jsonl"), at, at});
  return declared;
}

class FollowSource : public PulledSource {
 public:
  FollowSource(sql::Declaration input, SourceContext context)
      : PulledSource(with_live_defaults(with_format_by_name(std::move(input)))),
        context_(std::move(context)),
        text_(declaration(), *context_.extensions) {
    if (text_.format.framing == Framing::own) {
      declared().place->at.fail(fmt::format(
          "only a format with lines can be followed, and {} has none", quote(text_.format.name())));
    }
    text_.options.source = pattern();
    text_.format.copying = Copying::fields;  // A copy of the text would not name its file.
    if (context_.is_served) {
      text_.options.late = text_.options.late.value_or(Late::drop);
      text_.options.on_error = text_.options.on_error.value_or(OnError::skip);
    }
    if (!declared().columns) infer_columns();
  }

  bool reads(const std::string& file) const override {
    const bool crosses_folders = pattern().find("**") != std::string::npos;
    std::string glob = std::filesystem::absolute(pattern()).lexically_normal();
    if (const std::size_t at = glob.find("**/"); at != std::string::npos) glob.erase(at + 1, 2);
    return same_place(pattern(), file) ||
           ::fnmatch(glob.c_str(), std::filesystem::absolute(file).lexically_normal().c_str(),
                     crosses_folders ? 0 : FNM_PATHNAME) == 0;
  }
  sql::BoundInput add_to(Query& query) override {
    return text_.add_to(query, declared(), context_.names_files);
  }
  void set_use(const InputUse& use) override {
    Source::set_use(use);
    text_.check_use(*this);
  }
  record::InputDescription describe() const override {
    record::InputDescription input = text_.describe(*this);
    input.place = pattern();
    input.files = 1;
    return input;
  }
  Checkpointed* state() override { return use().used ? &state_ : nullptr; }
  void report(Report& report) override {
    report_replaced_bytes(replaced_bytes_, report);
    const std::scoped_lock lock(mutex_);
    std::ranges::copy(last_scan_.figures, std::back_inserter(report.figures));
    std::ranges::copy(last_scan_.troubles, std::back_inserter(report.troubles));
  }

  void open(BatchProducer producer, const Sending& sending) override {
    producer_ = std::move(producer);
    batch_size_ = sending.batch_size;
    Decoder& decoder = decoder_.emplace(
        text_.decoding(*this, sending.keep_text, sending.is_recorded, Conventions::system_time),
        std::bind_front(&FollowSource::send, this));
    for (const ComputedTime& time : text_.computed_times) {
      for (const std::string& field : time.needs()) decoder.fields().share(field);
    }
    files_.emplace(
        pattern(), state_.position(),
        [this](Bookmark mark) { return Tail(std::move(mark), text_.format, decoder_->fields()); },
        [this](const std::string& text) {
          context_.notify(fmt::format("input {}: {}", quote(name()), text));
        });
    scan();
  }
  BatchProducer& producer() override { return *producer_; }
  bool may_block() const override { return true; }
  bool is_manual() const override { return whilst::is_manual(text_.options); }

  /// The files' records are merged by time, so that one's backlog makes nothing late in another.
  Outcome send_more() override {
    if (FollowedFiles::Clock::now() >= next_scan_) scan();
    std::priority_queue<Next, std::vector<Next>, std::greater<>> waiting;
    for (auto& [number, followed] : files_->all()) look_at(number, followed.tail, waiting);
    const bool has_any = !waiting.empty();
    std::size_t bytes = 0;
    for (std::size_t count = 0; !waiting.empty() && count < batch_size_ && bytes < kBatchBytes;
         ++count) {
      current_ = waiting.top().second;
      waiting.pop();
      Tail& tail = files_->all().at(current_).tail;
      const TextRecord& record = *tail.peek(piece());
      bytes += record.text.size();
      decoder_->add(record);
      take_current();
      look_at(current_, tail, waiting);
    }
    decoder_->send();
    return has_any ? Outcome::sent : Outcome::blocked;
  }

 private:
  static constexpr std::size_t kBatchBytes = std::size_t{4} << 20U;
  /// How far a file's next record shows it to have come, and the file's number.
  using Next = std::pair<Time, std::uint64_t>;

  const std::string& pattern() const { return declared().place->text; }
  std::size_t piece() {
    return std::clamp<std::size_t>(kBatchBytes / files_->all().size(), 4096, 65536);
  }

  /// From the first file that is not empty, as if it were not followed.
  void infer_columns() {
    for (const std::string& file : files_to_follow(pattern())) {
      sql::Declaration plain = declared();
      plain.place->text = file;
      // Its notices would be those of a file that has an end.
      FileSource probe(std::move(plain),
                       {context_.extensions, [](const auto& /*notice*/) {}, false});
      infer_all(std::array{&probe});
      Query unused;
      probe.add_to(unused);
      if (probe.is_blank()) continue;
      declaration().columns = probe.schema();
      for (Field& column : *declaration().columns) {
        if (column.type == Type::null) column.type = Type::string;
      }
      if (!text_.times.by_arrival && !probe.times().fields.empty() &&
          probe.times().kind != TimeKind::any)
        text_.times = probe.times();
      return;
    }
  }

  void scan() {
    constexpr auto kLeastPause = std::chrono::milliseconds(40);
    const auto began = FollowedFiles::Clock::now();
    files_->scan();
    // Many files take long to look at.
    next_scan_ = began + kLeastPause + 20 * (FollowedFiles::Clock::now() - began);
    const std::scoped_lock lock(mutex_);
    last_scan_ = {};
    last_scan_.count("/follow/files", files_->all().size(),
                     {"input_followed_files", "Files that are followed, rotated ones too."});
    last_scan_.count("/follow/unread_bytes", files_->unread_bytes(),
                     {"input_unread_bytes", "What those hold that has yet to be read."});
    if (!files_->problem().empty())
      last_scan_.troubles.push_back({"file_not_read", files_->problem()});
  }

  template <class Queue>
  void look_at(std::uint64_t number, Tail& tail, Queue& waiting) {
    TextRecord* record = tail.peek(piece());
    replaced_bytes_ += tail.take_replaced_bytes();
    if (record == nullptr) return;
    if (context_.names_files) name_file(*record, decoder_->fields(), record->file);
    for (ComputedTime& time : text_.computed_times) time.add_to(*record, decoder_->fields(), true);
    const bool has_rivals = files_->all().size() > 1;
    waiting.emplace(has_rivals ? decoder_->progress_of(*record).value_or(kAlways) : kAlways,
                    number);
  }

  void take_current() {
    files_->all().at(current_).tail.take();
    moved_.insert(current_);
  }

  /// Events are sent after they were taken, and anything else while it is the current record.
  void send(Entry::Body body, std::string copies) {
    if (!std::holds_alternative<EventBatch>(body)) take_current();
    FollowStep step{{.since = files_->since()}, files_->take_forgotten()};
    for (const std::uint64_t number : step.forgotten) heads_sent_.erase(number);
    for (const std::uint64_t number : std::exchange(moved_, {})) {
      const auto followed = files_->all().find(number);
      if (followed == files_->all().end()) continue;
      Bookmark& mark = step.changed.files[number] = followed->second.tail.mark();
      if (std::exchange(heads_sent_[number], mark.head.size()) == mark.head.size())
        mark.head = mark.header = {};
    }
    detail::attach_position(*producer_, pack(step));
    send_to(*producer_, std::move(body), std::move(copies));
  }

  SourceContext context_;
  EndlessText text_;
  FollowState state_;
  std::optional<BatchProducer> producer_;
  std::size_t batch_size_ = 0;
  std::optional<Decoder> decoder_;
  std::optional<FollowedFiles> files_;
  FollowedFiles::Clock::time_point next_scan_;
  std::uint64_t current_ = 0;
  std::set<std::uint64_t> moved_;
  std::map<std::uint64_t, std::size_t> heads_sent_;

  // These are read on the network's thread.
  std::atomic<std::uint64_t> replaced_bytes_ = 0;
  std::mutex mutex_;
  Report last_scan_;
};

}  // namespace

Connector follow_connector() {
  const auto claims = [](sql::Declaration& input) {
    return input.settings.boolean("follow").value_or(false) && input.place &&
           !is_address(input.place->text) && input.place->text != kStandardPlace &&
           !std::filesystem::is_fifo(input.place->text);
  };
  const auto make = [](sql::Declaration input, const SourceContext& context) {
    const std::string& place = input.place->text;
    const Format* format = find_built_in_format(
        input.settings.text("format").value_or(format_by_extension(place).value_or("")));
    if (is_folder(place) || (format != nullptr && format->is_columnar))
      input.place->at.fail(
          "`follow` is for files of text that grow; Parquet, Arrow and folders are read once, or "
          "again with `reload`");
    return make_endpoint<FollowSource>(std::move(input), context);
  };
  return {"follow", claims, make};
}

}  // namespace whilst
