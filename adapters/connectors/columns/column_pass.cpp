#include "adapters/connectors/columns/column_pass.hpp"

#include <numeric>
#include <ranges>

#include "adapters/connectors/columns/chunk_records.hpp"
#include "adapters/sql/script.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

/// Bytes are no text in another encoding.
DecoderTarget without_advice_on_encoding(DecoderTarget target) {
  return [target = std::move(target)](Entry::Body body, std::string copies) {
    auto* bad = std::get_if<Entry::BadRecord>(&body);
    if (bad != nullptr && bad->reason.ends_with(kNotUtf8))
      bad->reason.resize(bad->reason.rfind(';'));
    target(std::move(body), std::move(copies));
  };
}

void want_fields_of(const AddedFields& added, Decoder& decoder) {
  for (const ComputedTime& time : added.times) {
    for (const std::string& field : time.needs()) decoder.fields().share(field);
  }
}

}  // namespace

ColumnPass::ColumnPass(Options options, DecoderTarget target)
    : options_(std::move(options)),
      target_(without_advice_on_encoding(std::move(target))),
      decoder_(options_.decoding, target_),
      added_(options_.added),
      may_send_columns_(options_.decoding.copying == Copying::none &&
                        !options_.decoding.times.by_arrival &&
                        std::ranges::none_of(std::array{kEdgeField, kIdField, kCtiField},
                                             [&](std::string_view name) {
                                               return options_.dataset.find(name).has_value();
                                             })),
      rows_passed_(options_.dataset.parts()) {
  want_fields_of(added_, decoder_);
  if (options_.pool != nullptr)
    ahead_.emplace(*options_.pool, options_.pool->threads() + 2,
                   Channel<std::deque<Piece>>::Order::parallel);
}

std::string_view ColumnPass::file_of(std::size_t part) const {
  return options_.files.empty() ? std::string_view() : options_.files[part];
}

/// For times that are text, or are computed. They must not depend on those before them.
EventBatch ColumnPass::decode_lifetimes(const Chunk& chunk, std::string_view file) const {
  constexpr std::size_t kRowsOfBlock = 1024;
  Buffer<Time> starts;
  Buffer<Time> ends;
  Decoder decoder(
      {options_.decoding.times, options_.decoding.time_options, options_.decoding.conventions, {}},
      [&](const Entry::Body& body, const std::string& /*copies*/) {
        starts.append(std::get<EventBatch>(body).starts);
        ends.append(std::get<EventBatch>(body).ends);
      });
  AddedFields added = options_.added;
  added.names_files = false;
  want_fields_of(added, decoder);
  ChunkRecords records(options_.dataset.fields(), chunk, decoder.fields());
  // From one record it learns whether an option is the name of a field.
  added.add_to(records.at(0), decoder.fields(), file);
  RecordBlock block;
  for (std::size_t first = 0, count = 0; first < chunk.rows; first += count) {
    count = chunk.rows - first < 2 * kRowsOfBlock ? chunk.rows - first : kRowsOfBlock;
    if (!records.fill(block, first, count)) return {};
    added.add_to(block, decoder.fields(), file, shown(file));
    if (!decoder.add(block, shown(file)) || block.rows() < count) return {};
  }
  if (decoder.depends_on_order() || added.depends_on_order()) return {};
  return {starts.share(), ends.share()};
}

EventBatch ColumnPass::lifetimes_of(const Chunk& chunk, std::string_view file) const {
  EventBatch events{options_.times.starts(chunk)};
  if (!may_send_columns_) return events;
  if (!events.starts.empty()) events.ends = options_.times.ends(chunk, events.starts);
  EventBatch decoded = events.ends.empty() ? decode_lifetimes(chunk, file) : EventBatch();
  return decoded.size() > 0 ? decoded : events;
}

EventBatch ColumnPass::with_columns(EventBatch events, const Chunk& chunk,
                                    std::string_view file) const {
  if (events.ends.empty()) return {};
  const InputUse& use = options_.decoding.use;
  const bool has_zone = options_.decoding.time_options.cells.times().zone().has_value();
  for (std::size_t column = 0; column < use.schema.size(); ++column) {
    const auto& [name, type] = use.schema[column];
    const std::optional<std::size_t> field = options_.dataset.find(name);
    if (!use.reads[column] && !options_.decoding.is_read) {
      events.columns.emplace_back(type, Array<std::int64_t>());
    } else if (options_.added.names_files && name == sql::kFileColumn) {
      events.columns.push_back(
          Column::repeat(file.substr(options_.added.folder_bytes), chunk.rows));
    } else if (!field || chunk.fields[*field].values.type() == Type::null) {
      events.columns.push_back(Column::repeat(Value::null_of(type), chunk.rows));
    } else {
      const Chunk::Field& own = chunk.fields[*field];
      if (own.values.type() != type || !own.misfits.empty() || (own.is_local_time && has_zone))
        return {};
      events.columns.push_back(own.values);
    }
  }
  return events;
}

std::deque<ColumnPass::Piece> ColumnPass::read(const Visit& visit) const {
  std::deque<Piece> pieces;
  Time least = visit.least_after;
  std::vector<Chunk> chunks = options_.dataset.read(visit.group, options_.wanted);
  for (Chunk& chunk : std::views::reverse(chunks)) {
    const EventBatch lifetimes = lifetimes_of(chunk, file_of(visit.group.part));
    const Array<Time>& starts = lifetimes.starts;
    std::vector<Time> ctis((chunk.rows + options_.batch_size - 1) / options_.batch_size);
    for (std::size_t batch = ctis.size(); batch-- > 0;) {
      const std::size_t first = batch * options_.batch_size;
      ctis[batch] = least;
      if (starts.empty()) least = kAlways;
      if (least != kAlways)
        least = std::min(
            least,
            kernels::extent(starts.slice(first, std::min(options_.batch_size, chunk.rows - first)))
                .least);
    }
    EventBatch events = with_columns(lifetimes, chunk, file_of(visit.group.part));
    pieces.push_front({std::move(chunk), std::move(events), std::move(ctis)});
  }
  return pieces;
}

bool ColumnPass::begin_visit() {
  if (next_visit_ == options_.visits.size()) return false;
  while (ahead_ && !ahead_->is_full() && next_asked_ < options_.visits.size())
    ahead_->push([this, &visit = options_.visits[next_asked_++]] { return read(visit); });
  const Visit& visit = options_.visits[next_visit_++];
  pieces_ = ahead_ ? ahead_->pop() : read(visit);
  part_ = visit.group.part;
  rows_passed_[part_] += visit.rows_skipped;
  return true;
}

bool ColumnPass::send_more() {
  while (pieces_.empty()) {
    if (!begin_visit()) return false;
  }
  const Piece& piece = pieces_.front();
  const std::size_t count = std::min(options_.batch_size, piece.chunk.rows - row_);
  piece.events.size() > 0 ? send_events(piece.events.slice(row_, count))
                          : send_records(piece.chunk, count);
  const Time cti = piece.ctis[row_ / options_.batch_size];
  if (cti > cti_ && cti != kForever) target_(Entry::Cti{cti_ = cti}, {});
  rows_passed_[part_] += static_cast<std::int64_t>(count);
  row_ += count;
  if (row_ == piece.chunk.rows) {
    pieces_.pop_front();
    row_ = 0;
  }
  return true;
}

void ColumnPass::send_events(EventBatch events) {
  Buffer<std::int64_t> lines(events.size());
  std::iota(lines.begin(), lines.end(), rows_passed_[part_] + 1);
  events.lines = lines.share();
  if (!shown(file_of(part_)).empty())
    events.sources = Column::repeat(shown(file_of(part_)), events.size());
  if (options_.decoding.keep_text) {
    const ChunkRecords records(options_.dataset.fields(), pieces_.front().chunk, decoder_.fields());
    ColumnBuilder texts(Type::string);
    for (std::size_t row = row_; row < row_ + events.size(); ++row)
      texts.add_string(records.text_of(row));
    events.texts = texts.share();
  }
  target_(std::move(events), {});
}

void ColumnPass::send_records(const Chunk& chunk, std::size_t count) {
  ChunkRecords records(options_.dataset.fields(), chunk, decoder_.fields());
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    TextRecord& record = records.at(row_ + i);
    if (options_.decoding.keep_text || options_.decoding.copying != Copying::none)
      text = records.text_of(row_ + i);
    record.text = text;
    record.line = rows_passed_[part_] + static_cast<std::int64_t>(i) + 1;
    record.file = shown(file_of(part_));
    added_.add_to(record, decoder_.fields(), file_of(part_));
    decoder_.add(record);
  }
  decoder_.send();
}

}  // namespace whilst
