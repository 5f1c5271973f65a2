#include "adapters/formats/format.hpp"

#include "engine/text/wording.hpp"

namespace whilst {

std::function<Format::Write> writing_with(std::unique_ptr<Encoder> (*make_encoder)(RecordLayout)) {
  struct Writer : FormatWriter {
    explicit Writer(std::unique_ptr<Encoder> (*function)(RecordLayout)) : make(function) {}
    std::unique_ptr<Encoder> make_encoder(const RecordLayout& layout) override {
      return make(layout);
    }
    std::unique_ptr<Encoder> (*make)(RecordLayout);
  };
  return [=](const FormatWriter::Context& /*context*/) {
    return std::make_unique<Writer>(make_encoder);
  };
}

void add_default(sql::Declaration& declared, const std::string& name, std::string_view value) {
  if (declared.settings.find(name) == nullptr)
    declared.settings.add({name, std::string(value), declared.name.at, declared.name.at});
}

std::vector<std::string> add_own_columns(sql::Declaration& declared, const Schema& own) {
  const auto lacks = [](const Schema& schema, const Field& wanted) {
    return std::ranges::none_of(
        schema, [&](const Field& field) { return same_name(field.name, wanted.name); });
  };
  const Schema listed = declared.columns.value_or(Schema());
  Schema& all = declared.columns.emplace();
  std::ranges::copy_if(own, std::back_inserter(all), std::bind_front(lacks, listed));
  std::vector<std::string> others;
  for (const Field& field : listed) {
    all.push_back(field);
    if (lacks(own, field) && !same_name(field.name, "time")) others.push_back(field.name);
  }
  return others;
}

FormatReader line_reader(sql::Declaration& declared, std::span<const std::string> files,
                         const FormatReader::MakeParser& make_parser) {
  if (files.empty() && declared.settings.find("start") == nullptr &&
      declared.settings.find("shape") == nullptr)
    add_default(declared, "time", "time");
  return {.make_parser = make_parser,
          .has_tokens = false,
          .copying = Copying::lines,
          .make_parser_of_copies = make_parser};
}

}  // namespace whilst
