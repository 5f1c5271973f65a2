#pragma once

#include <map>

#include "adapters/formats/arrow/column_encoder.hpp"
#include "adapters/formats/output_format.hpp"
#include "adapters/store/disk.hpp"

// Outputs that are folders of Parquet or Arrow files.

namespace whilst {

/// How an output's rows are laid out in its folder.
struct FolderLayout {
  enum class TimeKeys : std::uint8_t { none, day, hour };

  ColumnFormat format = ColumnFormat::parquet;
  /// Those of `RecordLayout::fields`, and their time zone.
  std::vector<std::pair<std::string, Type>> columns{};
  std::string zone{};
  /// The columns that name the folders, after the period of the start.
  std::vector<std::size_t> keys{};
  TimeKeys period = TimeKeys::none;
  std::size_t start = 0;

  /// Reads and checks the options.
  static FolderLayout of(const OutputFormat& output, Settings& settings);
  std::string_view extension() const {
    return format == ColumnFormat::parquet ? ".parquet" : ".arrow";
  }
  auto fields() { return std::tie(format, columns, zone, keys, period, start); }
};

/// Absolute, and with no link in it or `/` at its end.
std::filesystem::path folder_at(const std::string& place);
/// Whether the output says that it is a folder: by its options, or by a `/` at the end of its
/// place.
bool asks_for_folder(sql::Declaration& output);
/// The format of such an output. By default it is Parquet.
OutputFormat format_of_folder(sql::BoundOutput output, std::span<const sql::BoundOutput> all,
                              const Extensions& extensions);

/// Writes a file of the given name in each partition's folder. None is open between calls.
class PartitionedFiles {
 public:
  static constexpr std::size_t kMostPartitions = 10'000;

  PartitionedFiles(FolderLayout layout, store::Disk& disk, std::filesystem::path root,
                   std::string name);

  void add(std::span<const Column> fields, std::size_t rows);
  /// Ends the files, and gives their paths once they are on disk. With no rows there is one file
  /// for the columns, unless there are partitions.
  std::vector<std::filesystem::path> finish();

 private:
  struct Partition {
    std::filesystem::path path;
    ColumnEncoder encoder;
    bool is_begun = false;
  };

  std::vector<Column> keys_of(std::span<const Column> fields, std::size_t rows) const;
  Partition& partition(std::span<const Column> keys, std::size_t row);
  void write_out(Partition& partition, bool is_last);

  FolderLayout layout_;
  store::Disk& disk_;
  std::filesystem::path root_;
  std::string name_;
  TimeZone zone_;
  std::vector<std::string> key_names_;
  std::vector<std::size_t> stored_;
  ArrowType type_;
  std::map<std::string, std::unique_ptr<Partition>> partitions_;
  std::size_t held_bytes_ = 0;
};

}  // namespace whilst
