// What Whilst asks of Apache's library. A module of its own answers (adapters/parquet/), so that
// nothing else depends on that. Failures throw RunError.
#pragma once

#include <whilst/arrow_abi.h>

#include <functional>
#include <memory>
#include <span>
#include <string>

namespace whilst {

enum class ColumnFormat : std::uint8_t { parquet, ipc };

class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

/// A file whose rows are in groups that can be read apart, by any threads at once. It holds the
/// file open only within a call.
class ColumnFile : public Interface {
 public:
  virtual void schema(ArrowSchema* schema) const = 0;
  virtual std::size_t groups() const = 0;
  /// The fields ascend. Their encodings may be other than in the schema.
  virtual void read(std::size_t group, std::span<const int> fields,
                    ArrowArrayStream* rows) const = 0;
  /// A batch with a row for each group: its least value, its greatest, its number of nulls, and its
  /// number of rows. Each is null if it is not known. False if the file has none for that field.
  virtual bool statistics(int /*field*/, ArrowSchema* /*schema*/, ArrowArray* /*batch*/) const {
    return false;
  }
};

class ColumnWriter : public Interface {
 public:
  /// It takes the stream over.
  virtual void write_group(ArrowArrayStream* rows) = 0;
  virtual void close() = 0;
};

class ArrowLibrary : public Interface {
 public:
  using Write = std::function<void(std::string_view bytes)>;

  virtual std::unique_ptr<ColumnFile> open(const std::string& path, ColumnFormat format) const = 0;
  /// It takes the schema over. Nothing is written but within the writer's calls, and this one.
  virtual std::unique_ptr<ColumnWriter> create(ArrowSchema* schema, ColumnFormat format,
                                               Write write) const = 0;
};

/// Loads the module at first. If that cannot be done, the error says what to install.
const ArrowLibrary& arrow_library();

}  // namespace whilst

/// The module's one function. Null unless it was built with that version of Whilst.
extern "C" [[gnu::visibility("default")]] const whilst::ArrowLibrary* whilst_arrow_library(
    const char* version);
