#include "adapters/connectors/file/added_fields.hpp"

#include "adapters/job/file_rules.hpp"
#include "adapters/sql/script.hpp"

namespace whilst {

void AddedFields::add_to(TextRecord& record, FieldMap& fields, std::string_view file) {
  if (names_files) name_file(record, fields, file.substr(folder_bytes));
  for (ComputedTime& time : times) time.add_to(record, fields, computes);
}

void AddedFields::add_to(RecordBlock& block, FieldMap& fields, std::string_view file,
                         std::string_view shown_file) {
  if (names_files) {
    const auto name = RecordBlock::Piece::of(Cell::Kind::text, file.substr(folder_bytes));
    block.set_field(fields.share(sql::kFileColumn), std::vector(block.rows(), name));
  }
  for (ComputedTime& time : times) time.add_to(block, fields, shown_file, computes);
}

std::optional<ComputedTime> AddedFields::asked_for(
    FieldMap& fields, const std::shared_ptr<Conventions>& conventions) const {
  std::optional<ComputedTime> computed;
  for (const ComputedTime& time : times) {
    if (!fields.names().empty() && same_name(fields.names().back(), time.setting().value))
      computed = time;
  }
  if (!computed) return std::nullopt;
  computed->follow(conventions);
  for (const std::string& field : computed->needs()) fields.share(field);
  return computed;
}

AddedFields AddedFields::following(const std::shared_ptr<Conventions>& conventions) const {
  AddedFields copy = *this;
  copy.computes = true;
  for (ComputedTime& time : copy.times) time.follow(conventions);
  return copy;
}

}  // namespace whilst
