#pragma once

#include <whilst/column.hpp>

#include "engine/store/pack.hpp"

namespace whilst {

/// The number of rows is for the caller to store.
void pack_column(const Column& column, Packer& out);
Column unpack_column(std::size_t rows, Unpacker& in);

}  // namespace whilst
