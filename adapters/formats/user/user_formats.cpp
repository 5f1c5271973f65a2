#include <fmt/core.h>

#include <whilst/extensions.hpp>
#include <whilst/producer.hpp>

#include "adapters/formats/format.hpp"
#include "engine/expr/guard.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// The user's code may keep it, and ask later.
auto option_reader(const std::shared_ptr<Settings>& settings) {
  return [settings](std::string_view name) { return settings->text(name); };
}

template <class Code>
auto make_code(const Code& format, const std::string& who, Settings& settings, Schema columns) {
  const auto own = std::make_shared<Settings>(settings);
  auto code = guarded<QueryError>(
      who, [&] { return format.make({option_reader(own), std::move(columns)}); });
  settings = *own;
  return code;
}

class UserParser : public RecordParser {
 public:
  UserParser(TextBuffer& buffer, FieldMap& fields, const FileReader& reader, Settings& settings)
      : RecordParser(buffer, fields),
        who_("reader " + quote(reader.name)),
        read_(make_code(reader, who_, settings, {})) {}

 private:
  bool is_text() const override { return false; }

  bool parse(TextRecord& record) override {
    for (FieldWriter written; !buffer().unread().empty(); written = {}) {
      const std::string_view bytes = buffer().unread();
      const std::size_t length =
          guarded(who_, [&] { return read_(bytes, buffer().ended(), written); });
      if (length > bytes.size()) throw RunError(who_ + " took more bytes than it was given");
      if (length == 0 && buffer().ended())
        throw RunError(
            fmt::format("{} finds no record in the last {}", who_, count_of(bytes.size(), "byte")));
      if (length == 0) return false;
      const bool is_record = !written.fields().empty() || written.problem();
      record.line = line();
      record.text = bytes.substr(0, length);
      consume(length, is_record ? 1 : 0);
      if (!is_record) continue;
      if (written.problem())
        record.problem = fmt::format("{}: {}", who_, printable(*written.problem()));
      fill(written.fields(), record);
      return true;
    }
    return false;
  }

  void fill(const FieldWriter::Fields& written, TextRecord& record) {
    record.cells.assign(fields().names().size(), Cell());
    texts_.resize(written.size());
    for (std::size_t i = 0; i < written.size(); ++i) {
      const auto& [name, value] = written[i];
      const std::size_t slot = fields().find(name).slot;
      if (slot == FieldMap::kUnwanted) continue;
      record.cells.resize(fields().names().size());
      texts_[i] = to_json(value);
      record.cells[slot] = cell_of_json(texts_[i], texts_[i]);
      if (!is_utf8(name) || !is_utf8(texts_[i]))
        record.problem = fmt::format("{} gave text that is not UTF-8, in {}", who_, quote(name));
    }
  }

  std::string who_;
  FileReader::Read read_;
  std::vector<std::string> texts_;
};

detail::RowShape shape_of(const RecordLayout& layout) {
  EventBuilder none(layout.columns);
  const std::vector<Column> fields = layout.fields(none.take());
  detail::RowShape shape;
  for (std::string& name : layout.names())
    shape.schema.push_back({std::move(name), fields[shape.schema.size()].type()});
  return shape;
}

class UserEncoder : public Encoder {
 public:
  UserEncoder(RecordLayout layout, const FileWriter& writer, Settings& settings)
      : layout_(std::move(layout)),
        shape_(shape_of(layout_)),
        who_("writer " + quote(writer.name)),
        code_(make_code(writer, who_, settings, shape_.schema)) {}

  void begin(Buffer<char>& text) override {
    if (code_.begin) run(code_.begin, text);
  }

  void write(const EventBatch& events, Buffer<char>& text) override {
    const std::vector<Column> fields = layout_.fields(events);
    Record values(fields.size());
    for (std::size_t row = 0; row < events.size(); ++row) {
      for (std::size_t i = 0; i < fields.size(); ++i) values[i] = fields[i].value(row);
      run([&](std::string& bytes) { code_.write(RowView(shape_, values), bytes); }, text);
    }
  }

  void write_cti(Time /*cti*/, Buffer<char>& /*text*/) override {}

  void finish(Buffer<char>& text) override {
    if (code_.finish) run(code_.finish, text);
  }

 private:
  template <class Code>
  void run(const Code& code, Buffer<char>& text) {
    bytes_.clear();
    guarded(who_, [&] { code(bytes_); });
    append(text, bytes_);
  }

  RecordLayout layout_;
  detail::RowShape shape_;
  std::string who_;
  FileWriter::Write code_;
  std::string bytes_;
};

/// The user's code is made at once, so that it reads its options.
class UserWriter : public FormatWriter {
 public:
  UserWriter(const FileWriter& writer, const Context& context)
      : encoder_(context.name.at.blame([&] {
          return std::make_unique<UserEncoder>(context.layout, writer, context.settings);
        })) {}

  std::unique_ptr<Encoder> make_encoder(const RecordLayout& /*layout*/) override {
    return std::move(encoder_);
  }

 private:
  std::unique_ptr<Encoder> encoder_;
};

/// Its lines are the records' numbers.
FormatReader read_with(const FileReader& reader, sql::Declaration& declared,
                       std::span<const std::string> /*files*/) {
  TextBuffer no_text;
  FieldMap no_fields(false);
  declared.name.at.blame(
      [&] { return std::make_unique<UserParser>(no_text, no_fields, reader, declared.settings); });
  const auto make = [reader, given = declared.settings](TextBuffer& buffer, FieldMap& fields) {
    Settings settings = given;
    return std::make_unique<UserParser>(buffer, fields, reader, settings);
  };
  return {.make_parser = make, .framing = Framing::own, .is_user_code = true};
}

}  // namespace

std::vector<Format> user_formats(const Extensions& extensions) {
  std::vector<Format> formats;
  for (const std::string& name : extensions.names<FileReader>()) {
    formats.push_back({.name = lower_case(name),
                       .read = std::bind_front(read_with, *extensions.find<FileReader>(name))});
  }
  for (const std::string& name : extensions.names<FileWriter>()) {
    const auto write =
        [writer = *extensions.find<FileWriter>(name)](const FormatWriter::Context& context) {
          return std::make_unique<UserWriter>(writer, context);
        };
    formats.push_back({.name = lower_case(name), .write = write});
  }
  return formats;
}

}  // namespace whilst
