#pragma once

#include "adapters/formats/arrow/arrow_type.hpp"
#include "adapters/formats/encoder.hpp"

// From columns to Arrow's arrays.

namespace whilst {

/// Those of `RecordLayout::fields`.
Schema schema_of(const RecordLayout& layout);
ArrowType arrow_type_of(const RecordLayout& layout);

/// A record batch of the type that `ArrowType::of` gives for those columns.
ArrayParts export_batch(std::span<const Column> columns, std::size_t rows);
SharedArray shared_batch(std::span<const Column> columns, std::size_t rows);

}  // namespace whilst
