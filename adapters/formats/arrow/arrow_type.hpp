#pragma once

#include <whilst/arrow_abi.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <whilst/types.hpp>

namespace whilst {

/// One of Arrow's three structs, which it releases.
template <class T>
class Released {
 public:
  Released() = default;
  /// Leaves `given` released.
  explicit Released(T& given) : value_(given) { given.release = nullptr; }
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    if (value_.release != nullptr) value_.release(&value_);
  }

  T* get() { return &value_; }
  const T* get() const { return &value_; }

 private:
  T value_{};
};

/// An ArrowSchema as a value.
struct ArrowType {
  std::string format;
  std::string name{};
  std::map<std::string, std::string> metadata{};
  std::int64_t flags = ARROW_FLAG_NULLABLE;
  std::vector<ArrowType> children{};
  /// If set, the format is that of the indices.
  std::shared_ptr<const ArrowType> dictionary{};

  /// Throws RunError if it is nested too deeply.
  static ArrowType of(const ArrowSchema& schema, std::size_t depth = 0);
  /// A struct of these. The zone is that of their TIMESTAMPs.
  static ArrowType of(const Schema& columns, const std::string& zone);
  void to_arrow(ArrowSchema* schema) const;

  /// Such as "arrow.json", or empty.
  std::string_view extension() const;
  /// That of its values in a query.
  Type type() const;
  /// Whether its values are readings of a clock in no stated zone.
  bool is_local_time() const;
  /// Those after the format's colon.
  std::vector<int> parameters() const;
};

using SharedArray = std::shared_ptr<const ArrowArray>;

/// Leaves `array` released.
SharedArray share(ArrowArray& array);

/// What an ArrowArray points at.
struct ArrayParts {
  std::int64_t length = 0;
  std::int64_t null_count = 0;
  std::int64_t offset = 0;
  std::vector<const void*> buffers{};
  std::vector<ArrayParts> children{};
  /// One or none.
  std::vector<ArrayParts> dictionary{};
  /// They keep the buffers alive.
  std::vector<std::shared_ptr<const void>> owners{};

  /// Another view of the same memory.
  static ArrayParts of(const ArrowArray& array, const std::shared_ptr<const void>& owner);
  void to_arrow(ArrowArray* array) &&;
};

namespace detail {
struct FrameData {
  ArrowType type;
  std::vector<SharedArray> batches{};
};
}  // namespace detail

}  // namespace whilst
