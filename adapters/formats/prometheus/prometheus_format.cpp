#include <fmt/core.h>

#include "adapters/formats/format.hpp"
#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/formats/prometheus/sample.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"

namespace whilst {
namespace {

class PrometheusParser : public RecordParser {
 public:
  PrometheusParser(TextBuffer& buffer, FieldMap& fields, const std::vector<std::string>& labels)
      : RecordParser(buffer, fields) {
    for (std::size_t i = 0; i < kOwn.size(); ++i) slots_.at(i) = fields.find(kOwn.at(i)).slot;
    for (const std::string& label : labels)
      label_slots_.emplace_back(label, fields.find(label).slot);
  }

 private:
  using Piece = RecordBlock::Piece;
  enum Own : std::uint8_t { kTime, kName, kValue, kLabels, kSeries };
  static constexpr std::array<std::string_view, 5> kOwn = {"time", "name", "value", "labels",
                                                           "series"};

  /// The most that `put_all` adds to `made_`.
  static std::size_t room_for(std::string_view line) {
    return 8 * line.size() + 4 * kMaxScalarText;
  }

  bool parse(TextRecord& record) override {
    do {
      if (!take_line(record)) return false;
    } while (trim(record.text).starts_with('#'));
    record.cells.assign(fields().names().size(), Cell());
    record.problem = is_utf8(record.text) ? std::string(sample_.parse(trim(record.text)))
                                          : "the line is " + std::string(kNotUtf8);
    if (!record.problem.empty()) return true;
    made_.clear();
    made_.prepare(room_for(record.text));
    if (!sample_.time && arrival()) {
      const Time milliseconds = *arrival() / 1'000'000;
      sample_.time = milliseconds * 1'000'000;
      stamped_ = fmt::format("{} {}", std::string_view(record.text.data(), sample_.value.end()),
                             milliseconds);
      record.text = stamped_;
    }
    put_all(
        [&](std::size_t slot, Piece piece) { record.cells[slot] = {piece.kind, piece.text()}; });
    return true;
  }

  bool parse_block(const RecordBlock::Start& start, RecordBlock& block) override {
    if (!has_line_feeds()) return false;
    made_.clear();
    const std::size_t room = 2 * std::min(start.text.size(), RecordBlock::kMostBytes) + 4096;
    made_.prepare(room);
    block.fill(start, [&](std::string_view lines) {
      while (!lines.empty() && block.has_room()) {
        const std::string_view line = lines.substr(0, lines.find('\n'));
        lines.remove_prefix(line.size() + 1);
        if (made_.size() + room_for(line) > room || !sample_.parse(line).empty() ||
            sample_.plain_series.empty() || !sample_.time)
          return false;
        put_all([&](std::size_t slot, Piece piece) { block.put(slot, piece); });
        block.end_row(lines.data());
      }
      return true;
    });
    return true;
  }

  template <class Put>
  void put_all(const Put& put) {
    const auto put_own = [&](Own own, const auto& make) {
      if (slots_[own] != FieldMap::kUnwanted) put(slots_[own], make());
    };
    if (sample_.time) put_own(kTime, [&] { return time(); });
    put_own(kName, [&] { return text_piece(sample_.name); });
    put_own(kValue, [&] { return value(); });
    put_own(kLabels, [&] { return labels(); });
    put_own(kSeries, [&] { return series(); });
    for (const std::pair<std::string, std::size_t>& column : label_slots_) {
      const auto found = std::ranges::find_if(sample_.labels, [&](const prometheus::Label& label) {
        return same_name(label.name, column.first);
      });
      if (column.second != FieldMap::kUnwanted)
        put(column.second, text_piece(found == sample_.labels.end() ? "" : found->value));
    }
  }

  static Piece text_piece(std::string_view text) {
    return Piece::of(text.empty() ? Cell::Kind::no_value : Cell::Kind::string, text);
  }

  Piece made_since(std::size_t first, Cell::Kind kind = Cell::Kind::string) const {
    return Piece::of(kind, {made_.data() + first, made_.size() - first});
  }

  Piece time() {
    if (std::exchange(last_time_, sample_.time) != sample_.time)
      time_text_ = written(write_timestamp, *sample_.time);
    made_.append(time_text_);
    return made_since(made_.size() - time_text_.size());
  }

  Piece value() const {
    if (sample_.value == prometheus::kStale) return Piece::of(Cell::Kind::no_value, "");
    return Piece::of(Cell::Kind::number,
                     sample_.value.substr(sample_.value.starts_with('+') ? 1 : 0));
  }

  Piece labels() {
    const std::size_t first = made_.size();
    made_.push_back('{');
    for (const auto& [name, value] : sample_.labels) {
      if (made_.size() > first + 1) made_.push_back(',');
      if (sample_.plain_series.empty()) {
        made_.append(json_string(name) + ':' + json_string(value));
        continue;
      }
      // `name="value"` has nothing to escape.
      char* out = made_.extend(name.size() + value.size() + 5);
      std::copy_n(name.data(), name.size(), out + 1);
      std::copy_n(value.data() - 1, value.size() + 2, out + name.size() + 3);
      out[0] = out[name.size() + 1] = '"';
      out[name.size() + 2] = ':';
    }
    made_.push_back('}');
    Piece piece = made_since(first, Cell::Kind::nested);
    piece.form = Piece::Form::canonical;
    return piece;
  }

  Piece series() {
    if (!sample_.plain_series.empty()) return text_piece(sample_.plain_series);
    const std::size_t first = made_.size();
    std::string text;
    prometheus::append_series(text, sample_.name, sample_.labels);
    made_.append(text);
    return made_since(first);
  }

  std::array<std::size_t, kOwn.size()> slots_{};
  std::vector<std::pair<std::string, std::size_t>> label_slots_;
  prometheus::Sample sample_;
  /// The text that the lines do not have. It never grows past its room while pieces point into it.
  Buffer<char> made_;
  std::string stamped_;
  std::optional<Time> last_time_;
  std::string time_text_;
};

FormatReader read_prometheus(sql::Declaration& declared, std::span<const std::string> files) {
  const std::vector<std::string> labels = add_own_columns(declared, {{"name", Type::string},
                                                                     {"value", Type::real},
                                                                     {"labels", Type::json},
                                                                     {"series", Type::string}});
  return line_reader(declared, files, [labels](TextBuffer& buffer, FieldMap& fields) {
    return std::make_unique<PrometheusParser>(buffer, fields, labels);
  });
}

}  // namespace

// A sample has the time at which its scrape began. That may take 10 s, and its shard waits 5 s
// more.
Format prometheus_format() {
  return {.name = "prometheus",
          .read = read_prometheus,
          .write = writing_with(make_jsonl_encoder),
          .suits_any_place = true,
          .usual_delay = "20s",
          .is_for_connector = true};
}

}  // namespace whilst
