#pragma once

#include <set>
#include <whilst/data_frame.hpp>

#include "adapters/formats/arrow/import.hpp"
#include "adapters/formats/arrow/library.hpp"
#include "adapters/formats/values/cell_reader.hpp"

namespace whilst {

/// Some rows of a dataset.
struct Chunk {
  struct Field : Imported {
    bool is_local_time = false;
  };

  std::size_t rows;
  /// By the dataset's fields. Those that were not asked for are empty. Each has the type that its
  /// file gives it.
  std::vector<Field> fields;
};

/// What is known of a field's values in a group. A bound is null if it is not.
struct ValueRange {
  Value least{};
  Value greatest{};
  bool may_have_nulls = true;
  /// Whether every value is `least`.
  bool is_constant = false;
};

/// A frame, or files of columns with the keys that their folders give them, as one table. Its
/// fields are those of all its parts, by name. Any thread may read it.
class Dataset {
 public:
  struct Group {
    std::size_t part;
    std::size_t number;
  };

  explicit Dataset(DataFrame frame);
  /// Throws RunError, with the file's name, if one cannot be read. So do the other calls.
  Dataset(std::span<const std::string> files, ColumnFormat format);

  const Schema& fields() const { return fields_; }
  /// By its name in any letter case.
  std::optional<std::size_t> find(std::string_view name) const;
  /// Whether some part has it as readings of a clock in no stated zone.
  bool is_local_time(std::size_t field) const;

  std::size_t parts() const { return parts_.size(); }
  std::size_t groups(std::size_t part) const;
  std::vector<Chunk> read(Group group, const std::vector<bool>& wanted) const;
  /// For each group of the part, by its statistics or its folder.
  std::vector<ValueRange> ranges(std::size_t part, std::size_t field) const;
  /// Of each group, or nothing if it would have to be read for that.
  std::vector<std::int64_t> row_counts(std::size_t part) const;

 private:
  struct Part {
    std::string path;
    ArrowType type{};
    std::unique_ptr<ColumnFile> file{};
    /// By the dataset's fields. Where a part lacks one, it has a constant.
    std::map<std::size_t, std::size_t> positions{};
    std::map<std::size_t, Value> keys{};
    /// The keys that are times in no stated zone.
    std::set<std::size_t> local_times{};
  };
  struct Stretch {
    std::size_t batch;
    std::size_t first;
    std::size_t rows;
  };

  void add_fields(Part& part);
  void add_keys();
  void read_keys(Part& part, const CellReader& reader) const;
  Value constant(const Part& part, std::size_t field) const;
  /// `position` says where the frame has one of the part's fields.
  Chunk import(const Part& part, const DataFrame& frame, Stretch stretch,
               const std::vector<bool>& wanted,
               const std::function<std::size_t(std::size_t)>& position) const;
  static std::vector<Stretch> stretches_of(const DataFrame& frame);
  std::vector<Imported> statistics(const Part& part, std::size_t position) const;

  Schema fields_;
  std::vector<Part> parts_;
  std::optional<DataFrame> frame_;
  std::vector<Stretch> stretches_;
};

}  // namespace whilst
