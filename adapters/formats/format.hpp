// What a format gives to the connectors. One file describes each, and registry.cpp lists them.
#pragma once

#include "adapters/formats/encoder.hpp"
#include "adapters/formats/record_copy.hpp"
#include "adapters/sql/script.hpp"

namespace whilst {

/// How one input's bytes become records.
struct FormatReader {
  using MakeParser = std::function<std::unique_ptr<RecordParser>(TextBuffer&, FieldMap&)>;

  /// For each file, connection or request.
  MakeParser make_parser;
  Framing framing = Framing::lines;
  /// Whether a text's first record names the fields of the others.
  bool has_header = false;
  /// Whether every value is untyped text.
  bool is_delimited = false;
  bool is_user_code = false;
  /// If not, its senders are programs that cannot begin with a token.
  bool has_tokens = true;
  /// Whether senders' records are timed by their arrival, unless an option says how time moves.
  bool defaults_to_arrival = false;
  /// Whether it is usual for all of a file's records to lack some column.
  bool has_optional_columns = false;
  /// For a request's body that turns out to be one JSON document.
  MakeParser make_document_parser{};
  /// How a recording keeps its records, and what reads them if that is as text.
  Copying copying = Copying::fields;
  MakeParser make_parser_of_copies{};
};

/// How one output's results become bytes.
class FormatWriter {
 public:
  struct Context {
    const sql::Name& name;
    Settings& settings;
    const RecordLayout& layout;
    bool is_terminal;
  };

  FormatWriter() = default;
  FormatWriter(const FormatWriter&) = delete;
  FormatWriter& operator=(const FormatWriter&) = delete;
  virtual ~FormatWriter() = default;

  virtual std::unique_ptr<Encoder> make_encoder(const RecordLayout& layout) = 0;
  /// `first` has the same format and place.
  virtual void share_place_with(const FormatWriter& /*first*/) {}
  /// If it writes delimited text.
  virtual std::optional<char> delimiter() const { return std::nullopt; }
};

struct Format {
  /// Each reads and checks its own options. A reader may also give the declaration columns and
  /// default options. `files` is empty for senders.
  using Read = FormatReader(sql::Declaration& declared, std::span<const std::string> files);
  using Write = std::unique_ptr<FormatWriter>(const FormatWriter::Context& context);

  std::string name;
  /// Each with its dot.
  std::vector<std::string_view> extensions{};
  /// Either may be missing.
  std::function<Read> read{};
  std::function<Write> write{};
  /// Those that mean nothing in any other format, so that a message can name this one.
  std::vector<std::string_view> own_options{};
  /// Whether it has no file's layout in it, so that it also suits a socket that takes the place of
  /// the input's file.
  bool suits_any_place = false;
  /// If set, a live input that does not say how its time moves has this `delay`.
  std::string_view usual_delay{};
  /// Whether it writes JSON Lines, of which its connector makes something else.
  bool is_for_connector = false;
  /// Whether it is a file of typed columns, which can be read only once it has been ended.
  bool is_columnar = false;
};

/// Adds the option, unless it has been given.
void add_default(sql::Declaration& declared, const std::string& name, std::string_view value);
/// Puts the format's own columns first, unless they are listed. Returns the names of the others.
std::vector<std::string> add_own_columns(sql::Declaration& declared, const Schema& own);
/// For a format with a record on each line, whose time is `time`.
FormatReader line_reader(sql::Declaration& declared, std::span<const std::string> files,
                         const FormatReader::MakeParser& make_parser);

/// For a format with no options, whose encoders have nothing in common.
std::function<Format::Write> writing_with(std::unique_ptr<Encoder> (*make_encoder)(RecordLayout));

}  // namespace whilst
