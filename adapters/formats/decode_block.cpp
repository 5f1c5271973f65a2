// The decoder's way through many records at once. It gives what the way through each would.

#include "adapters/formats/decoder.hpp"
#include "adapters/formats/values/recent_time.hpp"
#include "engine/text/json.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

using Piece = RecordBlock::Piece;

// For each kind of column, a function that adds a usual value, which any guess of that type would
// hold. It returns false for the others.

bool add_integer(Piece piece, ColumnBuilder& column) {
  const bool is_negative = piece.size > 1 && piece.data[0] == '-';
  if (is_negative) piece = Piece::of(piece.kind, piece.text().substr(1));
  const std::int64_t value = piece.digits();
  if (value >= 0) column.add_integer(is_negative ? -value : value);
  return value >= 0;
}

/// Both numbers are exact as DOUBLEs, so their quotient is the nearest to the text.
bool add_real(const Piece& piece, const CellReader& cells, ColumnBuilder& column) {
  static constexpr std::array<double, TypeGuess::kDigitsOfDouble> kPowers = {
      1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  if (piece.size == 0 || !cells.is_plainly_spelt({piece.kind, piece.text()})) return false;
  const char* const first = piece.data[0] == '-' ? piece.data + 1 : piece.data;
  const Digits whole = read_digits(first);
  const char* end = first + whole.count;
  const Digits fraction = *end == '.' && end < piece.text().end() ? read_digits(end + 1) : Digits();
  if (fraction.count > 0) end += 1 + fraction.count;
  if (end != piece.text().end() || whole.count == 0 || (*first == '0' && whole.count > 1) ||
      whole.count + fraction.count > TypeGuess::kDigitsOfDouble)
    return false;
  const double scale = kPowers[fraction.count];
  const double value =
      (static_cast<double>(whole.value) * scale + static_cast<double>(fraction.value)) / scale;
  column.add_real(first == piece.data ? value : -value);
  return true;
}

bool add_json(const Piece& piece, std::string& scratch, ColumnBuilder& column) {
  if (piece.form == Piece::Form::unknown) return false;
  if (piece.form == Piece::Form::has_spaces) minify_json(piece.text(), scratch);
  column.add_string(piece.form == Piece::Form::canonical ? piece.text() : scratch);
  return true;
}

/// Reads one field's times, most of them by the one before.
class TimesInOrder {
 public:
  TimesInOrder(const CellReader& cells, TimeKind kind) : cells_(cells), kind_(kind) {}

  std::optional<Time> usual(const Piece& piece) const {
    if (kind_ != TimeKind::ticks)
      return piece.kind == last_kind_ ? recent_.read(piece.text()) : std::nullopt;
    const std::int64_t ticks = piece.digits();
    return ticks >= 0 ? std::optional(ticks) : std::nullopt;
  }
  void remember(const Piece& piece, Time time) {
    if (cells_.depends_on_order() || piece.kind == Cell::Kind::number) return;
    recent_.remember(piece.text(), time, !cells_.has_time_format() && !cells_.times().zone());
    last_kind_ = piece.kind;
  }

 private:
  const CellReader& cells_;
  TimeKind kind_;
  RecentTime recent_;
  Cell::Kind last_kind_ = Cell::Kind::missing;
};

/// Ends the block at the first of the pieces that fails the test.
template <class Test>
void keep_while(RecordBlock& block, RecordBlock::Pieces pieces, Test test) {
  for (std::size_t row = 0; row < pieces.size(); ++row) {
    if (test(pieces[row], row)) continue;
    block.end_at(row);
    return;
  }
}

/// Empty unless every piece is digits alone, which is so for most columns of integers.
Array<std::int64_t> all_as_digits(RecordBlock::Pieces pieces) {
  Buffer<std::int64_t> values(pieces.size());
  std::int64_t* next = values.data();
  for (const Piece& piece : pieces) {
    const std::int64_t value = piece.digits();
    if (value < 0 || value == kForever) return {};
    *next++ = value;
  }
  return values.share();
}

bool is_missing(const Piece& piece) { return piece.kind == Cell::Kind::missing; }

}  // namespace

bool Decoder::add(RecordBlock& block, std::string_view file, Time until) {
  keep_whole_events(block);
  readers_.turn_to(file);
  EventBatch events;
  // The readers must see no value that is not taken, so a block that is cut short is read again.
  do {
    if (block.rows() < RecordBlock::kLeastRows) return false;
    FieldReaders::OfFile before = readers_.current();
    const std::size_t rows = block.rows();
    events = read_block(block, until);
    if (block.rows() == rows) break;
    readers_.current() = std::move(before);
  } while (true);
  if (!file.empty()) {
    scouts_.turn_to(file);
    scouts_.current() = readers_.current();
  }
  send();
  add_origins(block, file, events);
  std::string copies;
  if (options_.copying != Copying::none) copies.reserve(block.bytes() + block.rows());
  for (std::size_t row = 0; options_.copying != Copying::none && row < block.rows(); ++row)
    append_text_copy(block.text(row), copies);
  target_(std::move(events), std::move(copies));
  return true;
}

void Decoder::add_origins(const RecordBlock& block, std::string_view file,
                          EventBatch& events) const {
  Buffer<std::int64_t> lines;
  lines.append(block.lines().first(block.rows()));
  events.lines = lines.share();
  if (!file.empty()) events.sources = Column::repeat(Value(Type::string, file), block.rows());
  if (!options_.keep_text) return;
  ColumnBuilder texts(Type::string);
  texts.reserve(block.rows(), block.bytes());
  for (std::size_t row = 0; row < block.rows(); ++row) texts.add_string(block.text(row));
  events.texts = texts.share();
}

EventBatch Decoder::read_block(RecordBlock& block, Time until) {
  EventBatch events = read_lifetimes(block);
  if (until != kForever) {
    const auto* const late =
        std::ranges::find_if(events.starts, [=](Time own) { return own >= until; });
    block.end_at(static_cast<std::size_t>(late - events.starts.begin()));
  }
  for (const Field& field : options_.use.schema)
    events.columns.emplace_back(field.type, Array<std::int64_t>());
  for (const ColumnSlot& column : columns_)
    events.columns[column.column] = read_column(block, column);
  return events;
}

EventBatch Decoder::read_lifetimes(RecordBlock& block) {
  const auto all = [&](Time time) { return Buffer(block.rows(), time).share(); };
  if (!has_times()) return {all(kAlways), all(kForever)};
  if (options_.times.by_arrival) {
    if (length_slot_ == FieldMap::kUnwanted || has_points()) return {all(0), all(1)};
    return {all(0), read_ends(block, {FieldMap::kUnwanted, length_slot_, true}, all(0))};
  }
  const TimeSlots* slots = choose_time_slots(block);
  if (slots == nullptr) return {};
  const Array<Time> starts = read_starts(block, slots->start);
  if (has_points() || slots->end == FieldMap::kUnwanted)
    return {starts, kernels::later_by(starts, 1).share()};
  return {starts, read_ends(block, *slots, starts)};
}

/// Those of the first record. The block ends at one that has an earlier choice.
const Decoder::TimeSlots* Decoder::choose_time_slots(RecordBlock& block) const {
  for (const TimeSlots& slots : time_slots_) {
    const RecordBlock::Pieces starts = block.field(slots.start);
    if (!starts.empty() && !is_missing(starts[0])) return &slots;
    keep_while(block, starts, [](const Piece& piece, auto /*row*/) { return is_missing(piece); });
  }
  block.end_at(0);
  return nullptr;
}

Array<Time> Decoder::read_starts(RecordBlock& block, std::size_t slot) {
  if (options_.times.kind == TimeKind::ticks) {
    if (Array<Time> ticks = all_as_digits(block.field(slot)); !ticks.empty()) return ticks;
  }
  const CellReader& cells = reader(slot);
  TimesInOrder times(cells, options_.times.kind);
  Buffer<Time> starts(block.rows());
  keep_while(block, block.field(slot), [&](const Piece& piece, std::size_t row) {
    std::optional<Time> start = times.usual(piece);
    if (!start) {
      const Parsed parsed =
          piece.is_null() ? Parsed() : cells.time(piece.cell(), options_.times.kind);
      if (!parsed.has_value()) return false;
      times.remember(piece, parsed.value);
      start = parsed.value;
    }
    starts[row] = *start;
    return start != kForever;
  });
  starts.truncate(block.rows());
  return starts.share();
}

Array<Time> Decoder::read_ends(RecordBlock& block, TimeSlots slots, const Array<Time>& starts) {
  if (options_.times.kind == TimeKind::ticks && !slots.end_is_length) {
    if (Array<Time> ticks = all_as_digits(block.field(slots.end)); !ticks.empty()) return ticks;
  }
  TimesInOrder times(reader(slots.end), options_.times.kind);
  Buffer<Time> ends(block.rows(), kForever);
  keep_while(block, block.field(slots.end), [&](const Piece& piece, std::size_t row) {
    std::optional<Time> end = slots.end_is_length ? std::nullopt : times.usual(piece);
    if (!end) {
      const Cell cell = piece.cell();
      if (has_no_value(cell)) return true;
      end = read_end(cell, slots, starts[row]);
      if (!end) return false;
      if (!slots.end_is_length) times.remember(piece, *end);
    }
    ends[row] = *end;
    return true;
  });
  return ends.share();
}

namespace {

template <class AddAny>
bool add_time(const Piece& piece, TimesInOrder& times, ColumnBuilder& values, AddAny add_any) {
  if (const std::optional<Time> time = piece.is_null() ? std::nullopt : times.usual(piece)) {
    values.add_integer(*time);
    return true;
  }
  if (!add_any(piece)) return false;
  const std::size_t row = values.size() - 1;
  if (!values.is_null(row) && values.integer(row) != kForever)
    times.remember(piece, values.integer(row));
  return true;
}

}  // namespace

Column Decoder::read_column(RecordBlock& block, const ColumnSlot& column) {
  const RecordBlock::Pieces pieces = block.field(column.slot);
  if (pieces.empty()) return Column::repeat(Value::null_of(column.type), block.rows());
  if (column.type == Type::integer) {
    if (auto values = all_as_digits(pieces); !values.empty()) return {column.type, values};
  }
  std::size_t text_bytes = 0;
  if (holds_text(column.type)) {
    for (const Piece& piece : pieces) text_bytes += piece.size;
  }
  ColumnBuilder values(column.type);
  values.reserve(pieces.size(), text_bytes);
  const CellReader& cells = reader(column.slot);
  CellValue value;
  const auto add_any = [&](const Piece& piece) {
    const Cell cell = piece.cell();
    check_guess(cell, column);
    if (!read_value(cell, column.type, cells, value)) return false;
    value.add_to(values);
    return true;
  };
  const auto add_all = [&](auto add_usual) {
    keep_while(block, pieces, [&](const Piece& piece, auto /*row*/) {
      return add_usual(piece) || add_any(piece);
    });
  };

  const bool takes_any_text =
      options_.guesses.empty() || options_.guesses[column.column].has_text();
  if (column.type == Type::integer) {
    add_all([&](const Piece& piece) { return add_integer(piece, values); });
  } else if (column.type == Type::real) {
    add_all([&](const Piece& piece) { return add_real(piece, cells, values); });
  } else if (column.type == Type::timestamp) {
    TimesInOrder times(cells, TimeKind::calendar);
    keep_while(block, pieces, [&](const Piece& piece, auto /*row*/) {
      return add_time(piece, times, values, add_any);
    });
  } else if (column.type == Type::json) {
    add_all([&](const Piece& piece) { return add_json(piece, value.storage, values); });
  } else if (column.type == Type::string && takes_any_text) {
    add_all([&](const Piece& piece) {
      const bool is_usual = !piece.is_null() && piece.kind != Cell::Kind::nested;
      if (is_usual) values.add_string(piece.text());
      return is_usual;
    });
  } else {
    add_all([](const Piece& /*piece*/) { return false; });
  }
  return values.share();
}

}  // namespace whilst
