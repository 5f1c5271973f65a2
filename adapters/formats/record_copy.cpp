#include "adapters/formats/record_copy.hpp"

#include <algorithm>

#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr char kText = 'T';
constexpr char kFields = 'F';

std::string packed_fields(const TextRecord& record, const FieldMap& fields) {
  Packer out;
  out(record.text, record.file);
  for (std::size_t slot = 0; slot < record.cells.size(); ++slot) {
    const Cell& cell = record.cells[slot];
    if (cell.kind != Cell::Kind::missing)
      out(fields.names()[slot], cell.kind, cell.quoted, cell.text);
  }
  return std::move(out.bytes());
}

}  // namespace

void append_copy(const TextRecord& record, const FieldMap& fields, Copying copying,
                 std::string& copies) {
  const bool is_object = copying == Copying::json && trim(record.text).starts_with('{');
  if (is_object || copying == Copying::lines) {
    append_text_copy(record.text, copies);
  } else {
    copies.append(1, kFields).append(pack(packed_fields(record, fields)));
  }
}

void append_text_copy(std::string_view text, std::string& copies) {
  copies.append(1, kText).append(text).push_back('\n');
  if (text.find('\n') != std::string_view::npos)
    std::replace(copies.end() - std::ssize(text) - 1, copies.end() - 1, '\n', ' ');
}

std::string empty_copy() { return kFields + pack(packed_fields({}, FieldMap(false))); }

std::string_view take_copy(std::string_view& copies) {
  if (copies.empty()) throw RunError("a recorded record is missing");
  const std::size_t size =
      CopyReader::is_text(copies)
          ? copies.find('\n') + 1
          : 1 + sizeof(std::size_t) + Unpacker(copies.substr(1)).take<std::string_view>().size();
  return std::exchange(copies, copies.substr(size)).substr(0, size);
}

CopyReader::CopyReader(FieldMap& fields, const MakeParser& make_parser)
    : fields_(fields), parser_(make_parser(buffer_)) {
  parser_->take_each_line_alone();
}

bool CopyReader::is_text(std::string_view copy) { return copy.starts_with(kText); }

TextRecord& CopyReader::read(std::string_view copy) {
  record_.file = {};
  if (!is_text(copy)) {
    read_fields(Unpacker(copy.substr(1)).take<std::string_view>());
    return record_;
  }
  buffer_.append(copy.substr(1));
  if (!parser_->next(record_)) throw RunError("a recorded record is blank");
  return record_;
}

void CopyReader::read_fields(std::string_view packed) {
  record_.problem.clear();
  record_.cells.assign(fields_.names().size(), Cell());
  Unpacker in(packed);
  for (in(record_.text, record_.file); !in.is_done();) {
    const FieldMap::Match match = fields_.look_up(in.take<std::string_view>());
    Cell cell;
    in(cell.kind, cell.quoted, cell.text);
    if (match.slot == FieldMap::kUnwanted) continue;
    if (match.exact || record_.cells[match.slot].kind == Cell::Kind::missing)
      record_.cells[match.slot] = cell;
  }
}

}  // namespace whilst
