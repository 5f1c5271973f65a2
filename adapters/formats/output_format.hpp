#pragma once

#include <memory>
#include <whilst/extensions.hpp>

#include "adapters/formats/format.hpp"

namespace whilst {

/// How an output's results become text, wherever that goes.
class OutputFormat {
 public:
  struct Context {
    const Extensions* extensions;
    Shape default_shape;
    /// It settles the default format. Empty for an address.
    std::string file;
    bool shares_place;
    /// Whether its text comes to an end, as one JSON document must.
    bool is_finite = false;
  };

  /// Checks the options, and that every field of a record will have a name of its own.
  OutputFormat(sql::BoundOutput output, const Context& context);

  const sql::Name& name() const { return output_.declaration.name; }
  const Stream<>& stream() const { return output_.relation.stream; }
  OutputOptions options() const { return options_; }
  const RecordLayout& layout() const { return layout_; }
  const std::string& format() const { return format_; }
  bool is_jsonl() const { return format_ == "jsonl"; }
  bool is_columnar() const { return is_columnar_; }
  bool is_timeline() const { return format_ == "timeline"; }
  bool is_delimited() const { return writer_->delimiter().has_value(); }
  char delimiter() const { return writer_->delimiter().value_or(','); }

  /// Throws unless a reader can tell its records from those of `first`, which has the same place.
  void share_place_with(const OutputFormat& first);
  /// Call it once.
  std::unique_ptr<Encoder> make_encoder() { return writer_->make_encoder(layout_); }

 private:
  void read_format_options(const Context& context);
  void check_place(const Format& format, const std::string& file) const;
  void settle_names();

  sql::BoundOutput output_;
  OutputOptions options_;
  std::string format_;
  bool is_columnar_ = false;
  RecordLayout layout_;
  std::unique_ptr<FormatWriter> writer_;
};

}  // namespace whilst
