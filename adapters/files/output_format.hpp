#pragma once

#include <memory>
#include <whilst/extensions.hpp>

#include "adapters/formats/encoder.hpp"
#include "adapters/formats/timeline/chart.hpp"
#include "adapters/sql/script.hpp"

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
  bool is_timeline() const { return chart_ != nullptr; }
  bool is_delimited() const { return format_ == "csv" || format_ == "tsv"; }
  char delimiter() const { return style_.delimiter; }

  /// Throws unless a reader can tell its records from those of `first`, which has the same place.
  void share_place_with(const OutputFormat& first);
  /// Call it once.
  std::unique_ptr<Encoder> make_encoder();

 private:
  void read_format_options(const Context& context);
  void check_names() const;

  sql::BoundOutput output_;
  OutputOptions options_;
  std::string format_;
  RecordLayout layout_;
  CsvStyle style_;
  // Outputs that share a place share these.
  std::shared_ptr<Chart> chart_;
  std::shared_ptr<JsonArray> array_;
  std::unique_ptr<Encoder> user_encoder_;
};

}  // namespace whilst
