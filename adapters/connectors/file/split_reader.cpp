#include "adapters/connectors/file/split_reader.hpp"

#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

/// With the columns that are made of it, it fits one core's cache.
constexpr std::size_t kSplitBytes = std::size_t{512} * 1024;
/// One thread at a time reads the file, and more than so many would only wait for that.
constexpr std::size_t kMostSplits = 32;

Array<std::int64_t> shifted(const Array<std::int64_t>& lines, std::int64_t shift) {
  Buffer<std::int64_t> moved(lines.size());
  std::ranges::transform(lines, moved.begin(), [=](std::int64_t line) { return line + shift; });
  return moved.share();
}

void shift_lines(Entry::Body& body, std::int64_t shift) {
  if (auto* events = std::get_if<EventBatch>(&body)) events->lines = shifted(events->lines, shift);
  if (auto* bad = std::get_if<Entry::BadRecord>(&body)) {
    bad->origin.line += shift;
    bad->remainder.lines = shifted(bad->remainder.lines, shift);
  }
}

}  // namespace

std::unique_ptr<SplitReader> SplitReader::start(const Options& options) {
  if (options.file.ended() || options.file.buffer().unread().size() > kSplitBytes ||
      options.decoder.depends_on_order() || options.added.depends_on_order())
    return nullptr;
  auto reader = std::make_unique<SplitReader>(options);
  if (reader->splits_.back().parser == nullptr) return nullptr;
  for (Split& split : reader->splits_) reader->begin(split);
  return reader;
}

SplitReader::SplitReader(const Options& options)
    : options_(options),
      splits_(std::min(2 * options.pool.threads() + 4, kMostSplits)),
      tasks_(options.pool, splits_.size(), Channel<Split*>::Order::parallel) {
  for (Split& split : splits_) {
    split.decoder = options.decoder.fork([&split](Entry::Body body, std::string copies) {
      split.entries.emplace_back(std::move(body), std::move(copies));
    });
    split.parser = options.file.parser().fork(split.buffer, split.decoder->fields());
    split.added = options.added.following(options.conventions);
  }
}

void SplitReader::begin(Split& split) {
  tasks_.push([this, &split] {
    read(split);
    try {
      split.is_sound = !split.text.empty() && decode(split);
    } catch (const Error&) {
      split.is_sound = false;  // The file's own parser meets it again, and says where.
    }
    return &split;
  });
}

/// What follows the last whole record stays in the file's buffer.
void SplitReader::read(Split& split) {
  const std::scoped_lock lock(reading_);
  split.number = next_read_++;
  split.text = {};
  if (has_read_all_) return;
  TextBuffer& rest = options_.file.buffer();
  split.buffer.reset(kSplitBytes);
  split.buffer.append(rest.unread());
  rest.consume(rest.unread().size());
  while (split.buffer.unread().size() < kSplitBytes / 2 && !has_read_all_)
    has_read_all_ = !options_.file.read_ahead(split.buffer);

  const std::string_view text = split.buffer.unread();
  const std::size_t whole = has_read_all_ ? 0 : split.parser->whole_records_in(text);
  has_read_all_ |= whole == 0;
  rest.append(text.substr(whole));
  if (split.buffer.ended()) rest.end();
  split.buffer.truncate(whole);
  split.text = split.buffer.unread();
}

bool SplitReader::decode(Split& split) const {
  // It holds nothing from one call of the decoder to the next.
  thread_local RecordBlock block;
  RecordParser& parser = *split.parser;
  Decoder& decoder = *split.decoder;
  const std::string& name = options_.file.file().name();
  TextRecord record;
  record.file = options_.file.record().file;
  const auto take = [&](RecordBlock& parsed) {
    split.added.add_to(parsed, decoder.fields(), name, record.file);
    return decoder.add(parsed, record.file);
  };

  split.first_line = parser.line();
  parser.begin_stretch();
  for (;;) {
    if (decoder.takes_blocks() && parser.may_have_block() &&
        parser.next_block(block, options_.batch_size, take))
      continue;
    if (!parser.next(record)) break;
    split.added.add_to(record, decoder.fields(), name);
    decoder.add(record);
    if (decoder.unsent() == options_.batch_size) decoder.send();
  }
  decoder.send();
  return split.buffer.unread().empty() && !parser.has_news() && !decoder.depends_on_order() &&
         !split.added.depends_on_order() &&
         std::ranges::all_of(split.entries,
                             [&](const auto& entry) { return may_send(entry.first); });
}

bool SplitReader::may_send(const Entry::Body& body) const {
  const auto* events = std::get_if<EventBatch>(&body);
  if (options_.takes_any_record) return true;
  if (events == nullptr)
    return options_.until == kForever && !std::holds_alternative<Entry::Cti>(body);
  return options_.until == kForever ||
         (events->kinds.empty() && kernels::extent(events->starts).greatest < options_.until);
}

bool SplitReader::send_next() {
  Split& split = await(next_sent_);
  if (!split.is_sound) {
    stop();
    return false;
  }
  done_.erase(next_sent_++);
  send(split);
  begin(split);
  return true;
}

/// Tasks take their turns at the file in any order.
SplitReader::Split& SplitReader::await(std::size_t number) {
  while (!done_.contains(number)) {
    Split* const split = tasks_.pop();
    done_[split->number] = split;
  }
  return *done_[number];
}

void SplitReader::send(Split& split) {
  RecordParser& parser = options_.file.parser();
  const std::int64_t shift = parser.line() - split.first_line;
  parser.pass_lines(split.parser->line() - split.first_line);
  options_.decoder.join(*split.decoder);
  for (auto& [body, copies] : std::exchange(split.entries, {})) {
    shift_lines(body, shift);
    options_.decoder.target()(std::move(body), std::move(copies));
  }
}

void SplitReader::stop() {
  TextBuffer unsent;
  for (std::size_t i = 0; i < splits_.size(); ++i) unsent.append(await(next_sent_ + i).text);
  TextBuffer& rest = options_.file.buffer();
  unsent.append(rest.unread());
  if (rest.ended()) unsent.end();
  rest = std::move(unsent);
}

}  // namespace whilst
