#include "adapters/server/posted_records.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "adapters/live/limits.hpp"
#include "engine/store/frames.hpp"

namespace whilst::serve {
namespace {

constexpr std::size_t kMostErrorsShown = 20;
constexpr std::size_t kTellingBytes = 256;

/// An array of objects, or an object that is laid out over several lines.
bool begins_document(const std::string& start) {
  static const RE2 form(R"(^(?:\xEF\xBB\xBF)?\s*(?:\[\s*[{\]]|\{[ \t\r]*\n))", RE2::Latin1);
  return RE2::PartialMatch(start, form);
}

}  // namespace

PostedRecords::PostedRecords(const Context& context, TextSource& input, Connection& connection,
                             const net::HttpHead& request, Protocol protocol)
    : context_(context),
      input_(input),
      connection_(connection),
      protocol_(std::move(protocol)),
      key_(request.field("Idempotency-Key")),
      unpacker_(make_unpacker("body" + protocol_.packing, kMostBodyBytes)),
      share_(context.buffers) {
  if (key_) earlier_answer_ = input.receipts().answer_to(*key_, to_time(context.clock.now()));
}

void PostedRecords::take(std::string_view bytes) {
  if (earlier_answer_) {
    bytes_ += bytes.size();
    if (bytes_ > kMostBodyBytes) fault_ = {413, std::string(kBodyTooLong)};
    return;
  }
  if (unpacker_ == nullptr) {
    take_plain(bytes);
    return;
  }
  packed_.append(bytes);
  unpack(false);
  packed_bytes_ += bytes.size();
  if (packed_bytes_ > kMostBodyBytes) fault_ = {413, std::string(kBodyTooLong)};
}

void PostedRecords::unpack(bool is_last) {
  constexpr std::size_t kPiece = std::size_t{64} * 1024;
  constexpr int kMostPieces = 8;
  std::string piece(kPiece, '\0');
  std::string_view rest = packed_;
  has_more_to_unpack_ = true;
  try {
    for (int i = 0; has_more_to_unpack_ && !fault_ && (is_last || i < kMostPieces); ++i) {
      const std::size_t before = rest.size();
      const std::size_t count = unpacker_->convert(rest, is_last, piece);
      has_more_to_unpack_ = count > 0 || rest.size() < before;
      if (count > 0) take_plain(std::string_view(piece).substr(0, count));
    }
  } catch (const TranscodeError& error) {
    fault_ = {400, std::string("the body: ") + error.what()};
  }
  packed_.erase(0, packed_.size() - rest.size());
}

void PostedRecords::await_room(const std::function<void()>& done) {
  if (!records_ || !records_->is_full() || !records_->after_all_sent(done))
    context_.network.post(done);
}

void PostedRecords::take_plain(std::string_view bytes) {
  bytes_ += bytes.size();
  if (bytes_ > kMostBodyBytes) {
    fault_ = {413, std::string(kBodyTooLong)};
  } else if (protocol_.translate) {
    if (!share_.resize(start_.append(bytes).size()))
      fault_ = {503, "--memory-limit has no room for the body just now"};
  } else if (records_) {
    feed(bytes, false);
  } else if (start_.append(bytes).size() >= kTellingBytes) {
    feed(std::exchange(start_, {}), false);
  }
}

void PostedRecords::open_records(RecordStream::Options options) {
  options.sender = connection_.peer();
  options.on_reject = [outcome = outcome_](const Reject& reject) {
    if (reject.kind != Reject::Kind::adjusted && ++outcome->rejected <= kMostErrorsShown)
      outcome->rejects.push_back(reject);
  };
  if (key_) options.numbering = {Numbering::Kind::request, *key_};
  records_.emplace(context_, input_, std::move(options));
}

/// Its sender tries again with the same bytes, which then serve as its key.
void PostedRecords::feed_message() {
  const Time now = to_time(context_.clock.now());
  Translation message;
  try {
    if (!fault_ && !earlier_answer_) message = protocol_.translate(start_, now);
  } catch (const Translation::TooLarge& error) {
    fault_ = {413, error.what()};
  } catch (const RunError& error) {
    fault_ = {400, std::string("the body: ") + error.what()};
  }
  if (!key_ && message.has_own_times && !message.lines.empty())
    key_ = fmt::format("{:016x}-{}", checksum(start_), start_.size());
  for (const auto& [noun, count] : message.unsupported) input_.count_unsupported(noun, count);
  open_records({.sender = {}, .is_translated = true});
  try {
    records_->take_all(message.lines);
  } catch (const Error& error) {
    fault_ = {400, error.what()};
  }
}

void PostedRecords::feed(std::string_view bytes, bool is_last) {
  if (!records_) {
    open_records({.sender = {},
                  .is_document = input_.format().make_document_parser &&
                                 begins_document(std::string(bytes.substr(0, kTellingBytes)))});
  }
  try {
    records_->take(bytes);
    is_last ? records_->end() : records_->pace(connection_);
  } catch (const Error& error) {
    fault_ = {400, "line " + std::to_string(records_->line()) + ": " + error.what()};
  }
}

void PostedRecords::end(std::function<void(Reply)> done) {
  if (!fault_ && unpacker_ != nullptr && !earlier_answer_) unpack(true);
  if (protocol_.translate) {
    feed_message();
  } else if (!fault_ || !records_) {
    feed(start_, !fault_ && !earlier_answer_);
  }
  const auto answer = std::make_shared<std::optional<Receipts::Answer>>(earlier_answer_);
  const auto make_answer = [answer, &context = context_, &input = input_, notes = input_.notes(),
                            key = key_, outcome = outcome_, records = records_->records(),
                            fault = fault_, reply = protocol_.reply] {
    const Time now = to_time(context.clock.now());
    // A second try may have overtaken the first.
    if (key && !*answer) *answer = input.receipts().answer_to(*key, now);
    if (*answer) return;
    outcome->accepted = records - std::min(records, outcome->rejected);
    outcome->fault = fault;
    Reply made = reply(*outcome);
    *answer = {made.status, std::move(made.body)};
    if (key && made.status < 500)
      context.log_note(notes, input.receipts().keep_answer(*key, **answer, now));
  };
  records_->pace(connection_);
  if (!records_->after_all_kept(
          [done, answer, type = protocol_.reply_type] {
            done({(*answer)->status, (*answer)->body, type});
          },
          make_answer))
    context_.network.post([done] { done(error_reply(503, "the server is stopping")); });
}

void PostedRecords::abandon() {
  if (records_) records_->close();
}

}  // namespace whilst::serve
