#include "adapters/server/posted_records.hpp"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "adapters/live/limits.hpp"

namespace whilst::serve {
namespace {

using Tree = nlohmann::ordered_json;

constexpr std::size_t kMostErrorsShown = 20;
constexpr std::size_t kTellingBytes = 256;

std::string line_of(const Tree& tree) {
  return tree.dump(-1, ' ', false, Tree::error_handler_t::replace) + '\n';
}

/// An array of objects, or an object that is laid out over several lines.
bool begins_document(const std::string& start) {
  static const RE2 form(R"(^(?:\xEF\xBB\xBF)?\s*(?:\[\s*[{\]]|\{[ \t\r]*\n))", RE2::Latin1);
  return RE2::PartialMatch(start, form);
}

}  // namespace

Reply error_reply(int status, std::string_view reason, std::string_view fields) {
  return {.status = status, .body = line_of({{"error", reason}}), .fields = fields};
}

std::optional<std::string> packing_of(const net::HttpHead& request) {
  const std::string name = lower_case(request.field("Content-Encoding").value_or(""));
  if (name == "gzip" || name == "x-gzip") return ".gz";
  if (name == "zstd") return ".zst";
  return name.empty() || name == "identity" ? std::optional<std::string>("") : std::nullopt;
}

/// The query's thread writes it, and is done before the reply is made.
struct PostedRecords::Tally {
  void add(const Reject& reject) {
    if (reject.kind == Reject::Kind::adjusted) return;
    if (++rejected > kMostErrorsShown) return;
    errors.push_back({{"line", reject.line},
                      {"kind", reject.kind == Reject::Kind::late ? "late" : "bad"},
                      {"reason", reject.reason}});
  }

  std::uint64_t rejected = 0;
  Tree errors = Tree::array();
};

PostedRecords::PostedRecords(const Context& context, TextSource& input, Connection& connection,
                             const net::HttpHead& request)
    : context_(context),
      input_(input),
      connection_(connection),
      key_(request.field("Idempotency-Key")),
      unpacker_(make_unpacker("body" + packing_of(request).value(), kMostBodyBytes)),
      tally_(std::make_shared<Tally>()) {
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
  } else if (records_) {
    feed(bytes, false);
  } else if (start_.append(bytes).size() >= kTellingBytes) {
    feed(std::exchange(start_, {}), false);
  }
}

void PostedRecords::feed(std::string_view bytes, bool is_last) {
  if (!records_) {
    const bool is_document = input_.format().make_document_parser &&
                             begins_document(std::string(bytes.substr(0, kTellingBytes)));
    records_.emplace(context_, input_,
                     RecordStream::Options{connection_.peer(), is_document, nullptr,
                                           std::bind_front(&Tally::add, tally_)});
    if (key_) records_->number({Numbering::Kind::request, *key_});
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
  if (!fault_ || !records_) feed(start_, !fault_ && !earlier_answer_);
  const auto answer = std::make_shared<std::optional<Receipts::Answer>>(earlier_answer_);
  const auto make_answer = [answer, &context = context_, &input = input_, notes = input_.notes(),
                            key = key_, tally = tally_, records = records_->records(),
                            fault = fault_] {
    const Time now = to_time(context.clock.now());
    // A second try may have overtaken the first.
    if (key && !*answer) *answer = input.receipts().answer_to(*key, now);
    if (*answer) return;
    Reply made = reply(*tally, records, fault);
    *answer = {made.status, std::move(made.body)};
    if (key) context.log_note(notes, input.receipts().keep_answer(*key, **answer, now));
  };
  records_->pace(connection_);
  if (!records_->after_all_kept([done, answer] { done({(*answer)->status, (*answer)->body}); },
                                make_answer))
    context_.network.post([done] { done(error_reply(503, "the server is stopping")); });
}

void PostedRecords::abandon() {
  if (records_) records_->close();
}

Reply PostedRecords::reply(const Tally& tally, std::uint64_t records,
                           const std::optional<Fault>& fault) {
  const std::uint64_t accepted = records - std::min(records, tally.rejected);
  Tree tree = {{"accepted", accepted}, {"rejected", tally.rejected}, {"errors", tally.errors}};
  if (fault) tree["error"] = fault->reason;
  // A client that tries again after any error would send the accepted records twice.
  const int status = accepted == 0 && tally.rejected > 0 ? 400 : 200;
  return {fault ? fault->status : status, line_of(tree)};
}

}  // namespace whilst::serve
