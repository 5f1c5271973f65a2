#include <algorithm>

#include "adapters/formats/format.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kPageRows = 1000;
// A longer value is written whole, and pushes the rest of its row along.
constexpr std::size_t kWidestColumn = 60;

using TableLine = std::vector<std::string>;

class TableEncoder : public Encoder {
 public:
  explicit TableEncoder(RecordLayout layout)
      : layout_(std::move(layout)), leading_(layout_.leading_names().size()) {
    for (const std::string& name : layout_.names()) header_.push_back(printable(name));
    widths_.resize(header_.size());
    on_right_.resize(header_.size());
    widen(header_);
  }

  void write(const EventBatch& events, Buffer<char>& text) override {
    const std::vector<Column> fields = layout_.fields(events);
    for (std::size_t i = 0; i < fields.size(); ++i) on_right_[i] = is_number(fields[i].type());
    for (std::size_t row = 0; row < events.size(); ++row) {
      TableLine& line = page_.emplace_back();
      for (std::size_t i = 0; i < fields.size(); ++i) {
        line.push_back(fields[i].is_null(row) ? null_text(i, events.kind(row))
                                              : layout_.text_for_people(fields[i], row));
      }
      widen(line);
      if (page_.size() == kPageRows) flush(text);
    }
  }

  void write_cti(Time cti, Buffer<char>& text) override {
    flush(text);
    append(text, "-- CTI " + layout_.text_for_people(layout_.times(std::vector{cti}), 0) + '\n');
  }

  void flush(Buffer<char>& text) override {
    if (page_.empty()) return;
    // Other outputs' rows may have come between, if they share the place.
    if (widths_ != shown_widths_ || layout_.label) write_header(text);
    for (const TableLine& line : page_) write_line(line, text);
    page_.clear();
  }

  void finish(Buffer<char>& text) override {
    flush(text);
    if (shown_widths_.empty()) write_header(text);
  }

 private:
  bool is_number(Type type) const {
    return type == Type::integer || type == Type::real || type == Type::duration ||
           is_decimal(type) || (type == Type::timestamp && layout_.time_unit);
  }

  std::string null_text(std::size_t field, EventKind kind) const {
    if (field >= leading_) return "null";
    if (header_[field] != "end") return "always";
    return kind == EventKind::start_edge ? "" : "forever";
  }

  void widen(const TableLine& line) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      widths_[i] = std::max(widths_[i], std::min(display_width(line[i]), kWidestColumn));
    }
  }

  void write_header(Buffer<char>& text) {
    if (!shown_widths_.empty() || layout_.label) text.push_back('\n');
    shown_widths_ = widths_;
    TableLine rule(widths_.size());
    for (std::size_t i = 0; i < rule.size(); ++i) {
      for (std::size_t cell = 0; cell < widths_[i]; ++cell) rule[i] += "─";
    }
    write_line(header_, text);
    write_line(rule, text);
  }

  void write_line(const TableLine& line, Buffer<char>& text) const {
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::string padding(widths_[i] - std::min(widths_[i], display_width(line[i])), ' ');
      const bool last = i + 1 == line.size();
      append(text, on_right_[i] ? padding + line[i] : line[i] + (last ? "" : padding));
      if (!last) append(text, "  ");
    }
    text.push_back('\n');
  }

  RecordLayout layout_;
  std::size_t leading_;
  TableLine header_;
  std::vector<std::size_t> widths_;
  std::vector<std::size_t> shown_widths_;
  std::vector<bool> on_right_;
  std::vector<TableLine> page_;
};

std::unique_ptr<Encoder> make_table_encoder(RecordLayout layout) {
  return std::make_unique<TableEncoder>(std::move(layout));
}

}  // namespace

/// For people. Columns are aligned over a page of rows at a time.
Format table_format() { return {.name = "table", .write = writing_with(make_table_encoder)}; }

}  // namespace whilst
