#include "adapters/live/record_stream.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "adapters/live/limits.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

constexpr const char* kTooLong = "the record is longer than the limit of 1 MiB";
/// Of a record that is too long, a reject keeps so much.
constexpr std::size_t kKeptBytes = 1024;
constexpr std::size_t kFlatOutBytes = std::size_t{32} * 1024;

}  // namespace

RecordStream::RecordStream(const Context& context, TextSource& input, Options options)
    : context_(context),
      input_(input),
      options_(std::move(options)),
      has_lines_(options_.is_translated ||
                 (!options_.is_document && input.format().framing != Framing::own)),
      text_(input.text()),
      producer_(context.runtime->producer(input.name(),
                                          {WhenFull::exceed, options_.sender, options_.on_reject})),
      share_(context.buffers) {
  make_decoder();
}

void RecordStream::make_decoder() {
  parser_.reset();
  decoder_.emplace(text_->decoding(input_, context_.keeps_text, context_.is_recording,
                                   [&clock = context_.clock] { return to_time(clock.now()); }),
                   std::bind_front(&RecordStream::send, this));
  computed_times_ = std::vector(text_->computed_times);
  for (const ComputedTime& time : computed_times_) {
    for (const std::string& field : time.needs()) decoder_->fields().share(field);
  }
  const InputFormat& format = text_->format;
  const auto& make_parser = options_.is_document ? format.make_document_parser : format.make_parser;
  parser_ = (options_.is_translated ? format.make_parser_of_copies : make_parser)(
      buffer_, decoder_->fields());
  parser_->take_each_line_alone();
  paid_for_ = 0;
}

/// The new parser is given the header again, and the record that was under way.
void RecordStream::follow_reload() {
  if (text_ == input_.text() || options_.is_document) return;
  decoder_->send();
  std::string text;
  for (const std::string& name : parser_->header().value_or(std::vector<std::string>())) {
    if (!text.empty()) text += parser_->delimiter().value_or(',');
    text += '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"';
  }
  const std::int64_t lines = parser_->line() - (text.empty() ? 1 : 2);
  if (!text.empty()) text += '\n';
  text += buffer_.unread();
  buffer_ = {};
  buffer_.append(text);
  text_ = input_.text();
  producer_ = context_.runtime->producer(input_.name(),
                                         {WhenFull::exceed, options_.sender, options_.on_reject});
  make_decoder();
  parser_->pass_lines(lines);
}

void RecordStream::send(Entry::Body body, std::string copies) {
  if (options_.numbering && records_in(body) > 0) {
    send_unless_repeated(body, copies);
  } else {
    forward(std::move(body), std::move(copies));
  }
}

void RecordStream::forward(Entry::Body body, std::string copies) {
  is_turned_away_ |= send_to(producer_, std::move(body), std::move(copies)) == SendResult::closed;
}

void RecordStream::send_unless_repeated(const Entry::Body& body, std::string_view copies) {
  Numbering& numbering = *options_.numbering;
  const std::size_t count = records_in(body);
  std::size_t passed = 0;
  const auto take_copies_before = [&](std::size_t record) {
    const std::string_view all = copies;
    if (record == count) copies = {};
    for (; passed < record && !copies.empty(); ++passed) take_copy(copies);
    return std::string(all.substr(0, all.size() - copies.size()));
  };
  std::size_t repeats = count;
  for (const Receipts::Run run :
       input_.receipts().claim(numbering, count, to_time(context_.clock.now()))) {
    take_copies_before(run.first);
    detail::attach_position(producer_, Receipts::position_of(numbering, run));
    forward(run.count == count ? body : std::get<EventBatch>(body).slice(run.first, run.count),
            take_copies_before(run.first + run.count));
    repeats -= run.count;
  }
  if (repeats > 0 && !std::exchange(has_repeated_, true)) {
    context_.log.say_sparingly(
        input_.name() + " repeats",
        fmt::format("input {}: skips the records of {} that it has had, from number {} on",
                    quote(input_.name()), quote(numbering.name), numbering.next));
  }
  input_.count_repeats(repeats);
  numbering.next += count;
}

/// Logs pass on whatever bytes they were sent, and one of those must not cost a whole record.
std::string_view RecordStream::mend(std::string_view text, bool is_last) {
  // Where a record states its length, its format mends it.
  if (text_->format.framing == Framing::messages || text_->format.is_user_code) return text;
  const std::string_view mended = mender_.mend(text, is_last);
  note_replaced(mender_.take_count());
  return mended;
}

void RecordStream::note_replaced(std::uint64_t bytes) const {
  if (bytes == 0) return;
  input_.count_replaced_bytes(bytes);
  warn("UTF-8", "has bytes that are not UTF-8, which are read as U+FFFD");
}

void RecordStream::take_datagram(std::string_view text) {
  follow_reload();
  parser_->set_arrival(to_time(context_.clock.now()));
  if (decoder_->unsent() == 0) decoder_->keep_text(context_.keeps_text || context_.has_http);
  if (text_->format.framing == Framing::messages) parser_->set_framing(Framing::whole);
  buffer_.append(mend(text, true));
  if (!text.ends_with('\n')) buffer_.append("\n");
  parse();
  if (!trim(buffer_.unread()).empty())
    reject_unfinished("the datagram ends in the middle of a record");
}

bool RecordStream::is_flat_out(std::string_view text) { return text.size() > kFlatOutBytes; }

void RecordStream::take(std::string_view text) {
  receive(text);
  send_the_rest();
}

void RecordStream::take_all(std::string_view text) {
  constexpr std::size_t kPiece = std::size_t{256} * 1024;
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), kPiece)))
    take(text.substr(0, kPiece));
  end();
}

void RecordStream::receive(std::string_view text) {
  follow_reload();
  parser_->set_arrival(to_time(context_.clock.now()));
  // Copying each record's text would slow a sender that is going flat out by a quarter.
  decoder_->keep_text(context_.keeps_text || (context_.has_http && !is_flat_out(text)));
  has_had_long_line_ = buffer_.unread().size() > kMostLineBytes / 16;
  buffer_.append(mend(skip_long_line(text), false));
}

void RecordStream::send_blocks() {
  try {
    while (send_block()) {
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `send_the_rest` comes to it again.
  }
}

void RecordStream::send_the_rest() {
  parse_and_send();
  if (has_lines_ && buffer_.unread().size() > kMostLineBytes) {
    skipped_ = buffer_.unread().size();
    reject_unfinished(kTooLong);
  } else if (has_had_long_line_ && buffer_.unread().empty()) {
    buffer_ = {};
  }
  keep_to_budget();
}

/// With no room left, it keeps only its unfinished record, and only if that is short.
void RecordStream::keep_to_budget() {
  constexpr std::size_t kAlwaysAllowed = 4096;
  if (share_.resize(buffer_.capacity())) return;
  const std::string rest(buffer_.unread());
  buffer_ = {};
  buffer_.append(rest);
  if (share_.resize(rest.size() > kAlwaysAllowed ? buffer_.capacity() : 0)) return;
  throw RunError("its unfinished record is more than --memory-limit has room for");
}

/// What is left begins with that line's end, so that the parser counts it.
std::string_view RecordStream::skip_long_line(std::string_view text) {
  if (skipped_ == 0) return text;
  const std::size_t end = std::min(text.find('\n'), text.size());
  skipped_ = end < text.size() ? 0 : skipped_ + end;
  if (skipped_ > kEndlessLineBytes) throw RunError("its line has no end in 16 MiB");
  return text.substr(end);
}

void RecordStream::end() {
  buffer_.append(mend({}, true));
  std::string canonical;
  const bool may_be_cut =
      options_.numbering && options_.numbering->kind == Numbering::Kind::sender &&
      (text_->format.name() != "jsonl" || !canonicalize_json(buffer_.unread(), canonical).empty());
  if (may_be_cut) drop_cut_record();
  buffer_.end();
  parse_and_send();
}

/// It takes no number, since its sender will send it again.
void RecordStream::drop_cut_record() {
  if (!has_lines_ || buffer_.unread().empty()) return;
  decoder_->send();
  auto numbering = std::exchange(options_.numbering, std::nullopt);
  reject_unfinished("the connection was lost in the middle of the record");
  options_.numbering = std::move(numbering);
}

void RecordStream::close() {
  drop_cut_record();
  producer_.close();
}

void RecordStream::reject_unfinished(std::string reason) {
  ++records_;
  decoder_->reject(parser_->line(), std::move(reason), buffer_.unread().substr(0, kKeptBytes));
  buffer_ = {};
}

/// The first record is looked at by itself.
bool RecordStream::send_block() {
  constexpr std::size_t kLeastBytes = 1024;
  constexpr std::size_t kMostRows = 4096;
  static_assert(RecordBlock::kMostBytes <= kMostLineBytes);
  if (buffer_.unread().size() < kLeastBytes || records_ == 0 || !decoder_->takes_blocks() ||
      !parser_->may_have_block())
    return false;
  // One serves all connections, since it holds nothing from one call to the next.
  thread_local RecordBlock block;
  const bool is_sent = parser_->next_block(block, kMostRows, [this](RecordBlock& parsed) {
    for (ComputedTime& time : computed_times_) time.add_to(parsed, decoder_->fields(), {}, true);
    return decoder_->add(parsed);
  });
  if (is_sent) records_ += block.rows();
  return is_sent;
}

void RecordStream::parse() {
  for (bool has_more = true; has_more;) {
    if (send_block()) continue;
    has_more = parser_->next(record_);
    if (has_more) add(record_);
  }
  note_replaced(parser_->take_replaced_bytes());
}

void RecordStream::parse_and_send() {
  try {
    parse();
  } catch (const Error&) {
    decoder_->send();
    throw;
  }
  decoder_->send();
}

void RecordStream::add(TextRecord& record) {
  if (has_lines_ && record.text.size() > kMostLineBytes) {
    record.problem = kTooLong;
    record.is_malformed = true;
    record.text = record.text.substr(0, kKeptBytes);
  }
  for (ComputedTime& time : computed_times_) time.add_to(record, decoder_->fields(), true);
  const std::uint64_t rejected = decoder_->rejected();
  const bool is_plain_event = !decoder_->add(record) && is_event(record);
  if (is_plain_event && records_ == 0) check_first_event(record);
  if (!is_plain_event && decoder_->rejected() == rejected) check_cti(record);
  if (is_plain_event || decoder_->rejected() > rejected) {
    ++records_;
  } else if (const Cell& sync = record.cells[kSyncSlot]; !sync.is_blank() && options_.on_sync) {
    decoder_->send();
    options_.on_sync(sync.kind == Cell::Kind::string ? json_string(sync.text)
                                                     : std::string(sync.text));
  }
}

void RecordStream::check_first_event(const TextRecord& record) const {
  if (const auto column = decoder_->column_if_all_missing(record)) {
    warn("fields", fmt::format("has none of the columns, such as {}, so they are null: {}",
                               quote(*column), quote(record.text)));
  }
}

void RecordStream::check_cti(const TextRecord& record) const {
  constexpr Duration kUsualSkew = std::chrono::seconds(10);
  if (record.cells[kCtiSlot].is_blank() || decoder_->time_kind() != TimeKind::calendar) return;
  if (decoder_->last_cti() <= to_time(context_.clock.now() + kUsualSkew)) return;
  warn("cti", fmt::format("is a CTI at {}, which has not come yet; {}",
                          describe_time(decoder_->last_cti(), TimeKind::calendar),
                          input_.is_held_to_clock() ? "it moves time only as far as the clock"
                                                    : "whatever starts before it is late"));
}

void RecordStream::warn(std::string_view topic, std::string_view about_record) const {
  context_.log.say_sparingly(fmt::format("{} {}", input_.name(), topic),
                             fmt::format("input {}: a record from {} {}", quote(input_.name()),
                                         options_.sender, about_record));
}

bool RecordStream::after_all_sent(std::function<void()> done) {
  return producer_.sync([&context = context_, done = std::move(done)] {
    context.flush_outputs();
    context.network.post(done);
  }) == SendResult::queued;
}

bool RecordStream::after_all_kept(std::function<void()> done, std::function<void()> on_taken) {
  return producer_.sync(
             [&context = context_, done = std::move(done), on_taken = std::move(on_taken)] {
               if (on_taken) on_taken();
               context.flush_outputs();
               context.after_kept(done);
             }) == SendResult::queued;
}

void RecordStream::pace(Connection& connection) {
  constexpr Duration kLeastPause = std::chrono::milliseconds(10);
  if (is_full()) {
    const std::function<void()> resume = connection.pause();
    if (!after_all_sent(resume)) context_.network.post(resume);
  }
  const Duration owed = static_cast<Time>(decoder_->rejected() - paid_for_) * kTimePerBadRecord;
  if (owed < kLeastPause) return;
  paid_for_ = decoder_->rejected();
  context_.network.after(owed, connection.pause());
}

}  // namespace whilst::serve
