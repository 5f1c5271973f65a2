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
  std::vector<std::string> key_names() const;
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

/// Writes a file in each partition's folder, or several if its rows come far apart. None is open
/// between calls. The same rows give the same files.
class PartitionedFiles {
 public:
  struct Options {
    std::filesystem::path root;
    /// Of a partition's files, by their numbers from 0.
    std::function<std::string(std::size_t)> name;
    std::size_t most_held_bytes = std::size_t{128} << 20U;
  };
  /// Past so many, all are ended.
  static constexpr std::size_t kMostUnderWay = 10'000;

  PartitionedFiles(FolderLayout layout, store::Disk& disk, Options options);

  void add(std::span<const Column> fields, std::size_t rows);
  std::size_t partitions() const { return counts_.size(); }
  /// Ends the files, and gives their paths once they are on disk. With no rows there is one all the
  /// same, for its columns.
  std::vector<std::filesystem::path> finish();

 private:
  struct Partition {
    Partition(std::filesystem::path its_path, ArrowType type, ColumnFormat format)
        : path(std::move(its_path)), encoder(std::move(type), format) {}

    std::filesystem::path path;
    ColumnEncoder encoder;
    bool is_begun = false;
    bool is_recent = true;
  };

  std::vector<Column> keys_of(std::span<const Column> fields, std::size_t rows) const;
  Partition& partition(std::span<const Column> keys, std::size_t row);
  void write_out(Partition& partition, bool is_last);
  void end_files(bool spares_recent);

  FolderLayout layout_;
  store::Disk& disk_;
  Options options_;
  TimeZone zone_;
  std::vector<std::string> key_names_;
  std::vector<std::size_t> stored_;
  ArrowType type_;
  // These two go by the partitions' folders.
  std::map<std::string, Partition> under_way_;
  std::map<std::string, std::size_t> counts_;
  std::vector<std::filesystem::path> ended_;
  std::size_t held_bytes_ = 0;
  std::size_t rows_since_ending_ = 0;
};

}  // namespace whilst
