#include "adapters/connectors/kafka/message_parser.hpp"

#include <algorithm>
#include <deque>

#include "adapters/formats/records/wire_fields.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

/// As in sql::kMessageColumns.
enum MessageColumn : std::uint8_t { kKey, kHeaders, kPartition, kOffset, kTimestamp };

std::string_view text_of(const Message& message) {
  std::string_view text = message.text();
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

bool has(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

bool is_refused(const Message& message) {
  return message.translated && !message.translated->problem.empty();
}

}  // namespace

MessageParser::MessageParser(const EndlessText& text, FieldMap& fields, Target target)
    : format_(text.format),
      keeps_tombstones_(text.keeps_tombstones),
      times_(text.computed_times),
      fields_(fields),
      target_(std::move(target)) {
  for (const ComputedTime& time : times_) {
    for (const std::string& field : time.needs()) fields.share(field);
  }
  for (std::size_t column = 0; column < sql::kMessageColumns.size(); ++column) {
    const std::size_t slot = fields.find(sql::kMessageColumns[column].first).slot;
    if (slot != FieldMap::kUnwanted) added_.emplace_back(column, slot);
  }
  storage_.resize(sql::kMessageColumns.size());
  start_afresh();
}

void MessageParser::start_afresh() {
  buffer_ = {};
  parser_ = format_.make_parser(buffer_, fields_);
  parser_->take_each_line_alone();
  if (format_.framing == Framing::messages) parser_->set_framing(Framing::whole);
}

/// Whether it is one line, which can be parsed together with other such messages.
bool MessageParser::is_plain(const Message& message) const {
  if (format_.framing != Framing::lines || format_.has_header || is_refused(message)) return false;
  const std::string_view text = text_of(message);
  if (text.empty() || has(text, '\n') || has(text, '\r') || message.taken > 0) return false;
  if (format_.is_delimited) return !has(text, '"');
  return format_.make_document_parser && text.starts_with('{') &&
         text.size() < RecordBlock::kMostBytes;
}

void MessageParser::parse(std::span<const Message> messages) {
  current_ = nullptr;
  while (!messages.empty()) {
    const auto other =
        std::ranges::find_if_not(messages, std::bind_front(&MessageParser::is_plain, this));
    parse_plain({messages.begin(), other});
    if (other == messages.end()) return;
    parse_alone(*other);
    messages = {other + 1, messages.end()};
  }
}

std::string_view MessageParser::mend(std::string_view text) {
  return format_.is_user_code ? text : mender_.mend(text, true);
}

void MessageParser::parse_plain(std::span<const Message> messages) {
  if (messages.empty()) return;
  lines_.clear();
  for (const Message& message : messages) lines_.append(text_of(message)).push_back('\n');
  buffer_.append(mend(lines_));
  const std::int64_t first_line = parser_->line();
  const auto from = [&](std::int64_t line) {
    return messages.subspan(static_cast<std::size_t>(line - first_line));
  };
  for (;;) {
    if (offer_block(from(parser_->line()))) continue;
    if (!parser_->next(record_)) return;
    pass_on(from(record_.line).front());
  }
}

bool MessageParser::offer_block(std::span<const Message> messages) {
  if (!target_.on_block || messages.size() < RecordBlock::kLeastRows || !parser_->may_have_block())
    return false;
  return parser_->next_block(block_, messages.size(), [&](RecordBlock& block) {
    std::vector<RecordBlock::Piece> pieces(block.rows());
    std::deque<std::string> texts;
    for (const auto& [column, slot] : added_) {
      for (std::size_t row = 0; row < pieces.size(); ++row) {
        if (column == kTimestamp && row > 0 &&
            messages[row].timestamp() == messages[row - 1].timestamp()) {
          pieces[row] = pieces[row - 1];
          continue;
        }
        const Cell cell = cell_of(column, messages[row], texts.emplace_back());
        pieces[row] = RecordBlock::Piece::of(cell.kind, cell.text);
      }
      block.set_field(slot, pieces);
    }
    for (ComputedTime& time : times_) time.add_to(block, fields_, {}, true);
    return target_.on_block(block, messages);
  });
}

void MessageParser::parse_alone(const Message& message) {
  if (is_refused(message)) {
    reject(message, message.translated->problem);
    return;
  }
  if (message.value().empty() && keeps_tombstones_) {
    record_ = {.text = {}, .cells = {}, .problem = {}, .file = {}};
    pass_on(message);
  }
  if (message.text().empty()) return;
  try {
    if (message.translated && format_.make_parser_of_copies) {
      parse_whole(message, format_.make_parser_of_copies);
    } else if (format_.make_document_parser) {
      parse_whole(message, format_.make_document_parser);
    } else if (format_.framing == Framing::own || format_.has_header) {
      parse_whole(message, format_.make_parser);
    } else {
      parse_lines(message);
    }
  } catch (const RunError& error) {
    start_afresh();
    reject(message, error.what());
  }
}

void MessageParser::parse_lines(const Message& message) {
  if (message.timestamp() != kAlways) parser_->set_arrival(message.timestamp());
  buffer_.append(mend(text_of(message)));
  buffer_.append("\n");
  while (parser_->next(record_)) pass_on(message);
  if (!buffer_.unread().empty()) throw RunError("the message ends in the middle of a record");
}

void MessageParser::parse_whole(const Message& message,
                                const FormatReader::MakeParser& make_parser) {
  TextBuffer text;
  text.assign(mend(message.text()));
  const std::unique_ptr<RecordParser> parser = make_parser(text, fields_);
  parser->take_each_line_alone();
  if (message.timestamp() != kAlways) parser->set_arrival(message.timestamp());
  while (parser->next(record_)) {
    // Each word of plain text would be a JSON value that is bad.
    if (record_.is_malformed && format_.make_document_parser && current_ != &message &&
        text_of(message).find_first_of("{[") == std::string_view::npos)
      throw RunError(record_.problem);
    pass_on(message);
  }
}

Cell MessageParser::cell_of(std::size_t column, const Message& message, std::string& storage) {
  switch (column) {
    case kKey:
      if (!message.key()) return {Cell::Kind::no_value};
      return {Cell::Kind::string, storage = text_or_hex(*message.key())};
    case kHeaders: return {Cell::Kind::nested, storage = message.headers()};
    case kPartition: return {Cell::Kind::number, storage = std::to_string(message.partition())};
    case kOffset: return {Cell::Kind::number, storage = std::to_string(message.offset())};
    default:
      if (message.timestamp() == kAlways) return {Cell::Kind::no_value};
      return {Cell::Kind::string, storage = written(write_timestamp, message.timestamp())};
  }
}

void MessageParser::pass_on(const Message& message) {
  ordinal_ = std::exchange(current_, &message) == &message ? ordinal_ + 1 : 0;
  if (ordinal_ < message.taken) return;
  record_.cells.resize(fields_.names().size());
  // A CTI that had a time would be an event too.
  if (record_.problem.empty() && is_event(record_)) {
    for (const auto& [column, slot] : added_)
      record_.cells[slot] = cell_of(column, message, storage_[column]);
  }
  for (ComputedTime& time : times_) time.add_to(record_, fields_, true);
  target_.on_record(record_, message, ordinal_);
}

void MessageParser::reject(const Message& message, std::string problem) {
  constexpr std::size_t kKeptBytes = std::size_t{1} << 20U;
  const std::string text = text_or_hex(message.value().substr(0, kKeptBytes));
  record_ = {
      .text = text, .cells = {}, .problem = std::move(problem), .is_malformed = true, .file = {}};
  pass_on(message);
}

}  // namespace whilst::kafka
