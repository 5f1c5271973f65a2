#pragma once

#include "engine/runtime/entry.hpp"
#include "engine/store/pack.hpp"

namespace whilst::store {

/// Any part of a batch may be empty. `original` is for the caller to store.
void pack_entry(const Entry& entry, Packer& out);
/// Its `sender` refers to the bytes.
Entry unpack_entry(Unpacker& in);

}  // namespace whilst::store
