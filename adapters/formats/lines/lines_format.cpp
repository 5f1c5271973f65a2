#include "adapters/formats/format.hpp"

namespace whilst {
namespace {

class LinesParser : public RecordParser {
 public:
  LinesParser(TextBuffer& buffer, FieldMap& fields, std::string name)
      : RecordParser(buffer, fields), name_(std::move(name)), slot_(fields.find(name_).slot) {}

  std::optional<std::vector<std::string>> header() const override { return std::vector{name_}; }

  std::unique_ptr<RecordParser> fork(TextBuffer& buffer, FieldMap& fields) const override {
    if (!has_line_feeds()) return nullptr;
    auto copy = std::make_unique<LinesParser>(*this);
    copy->move_to(buffer, fields);
    return copy;
  }

 private:
  bool parse_block(const RecordBlock::Start& start, RecordBlock& block) override {
    if (!has_line_feeds()) return false;
    block.fill(start, [&](std::string_view lines) {
      while (!lines.empty() && block.has_room()) {
        std::string_view line = lines.substr(0, lines.find('\n'));
        lines.remove_prefix(line.size() + 1);
        if (line.ends_with('\r')) line.remove_suffix(1);
        if (line.find_first_not_of(" \t\r") == std::string_view::npos) return false;
        if (slot_ != FieldMap::kUnwanted)
          block.put(slot_, RecordBlock::Piece::of(Cell::Kind::text, line));
        block.end_row(lines.data());
      }
      return true;
    });
    return true;
  }

  bool parse(TextRecord& record) override {
    if (!take_line(record)) return false;
    record.cells.resize(fields().names().size());
    if (slot_ != FieldMap::kUnwanted) record.cells[slot_] = {Cell::Kind::text, record.text};
    return true;
  }

  std::string name_;
  std::size_t slot_;
};

}  // namespace

/// Each line is the one column.
Format lines_format() {
  const auto read = [](sql::Declaration& declared, std::span<const std::string> /*files*/) {
    if (!declared.columns) declared.columns = {{"line", Type::string}};
    if (declared.columns->size() != 1)
      declared.name.at.fail("the format `lines` has one column; take it apart in the query");
    const auto make = [name = declared.columns->front().name](TextBuffer& buffer,
                                                              FieldMap& fields) {
      return std::make_unique<LinesParser>(buffer, fields, name);
    };
    return FormatReader{
        .make_parser = make, .copying = Copying::lines, .make_parser_of_copies = make};
  };
  return {.name = "lines", .read = read, .suits_any_place = true};
}

}  // namespace whilst
