#include "adapters/formats/record_parser.hpp"

namespace whilst {
namespace {

class LinesParser : public RecordParser {
 public:
  LinesParser(TextBuffer& buffer, FieldMap& fields, std::string name)
      : RecordParser(buffer, fields), name_(std::move(name)), slot_(fields.find(name_).slot) {}

  std::optional<std::vector<std::string>> header() const override { return std::vector{name_}; }

 private:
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

std::unique_ptr<RecordParser> make_lines_parser(TextBuffer& buffer, FieldMap& fields,
                                                std::string name) {
  return std::make_unique<LinesParser>(buffer, fields, std::move(name));
}

}  // namespace whilst
