#pragma once

#include <whilst/whilst.h>

#include "adapters/hosted/router.hpp"

// What the calls of whilst.h have in common.

namespace whilst::c {

/// The exception that is being handled, as a value.
whilst_error* current_error() noexcept;

template <class Action>
whilst_error* guarded(Action action) noexcept {
  try {
    action();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

/// What an argument points at. Throws QueryError if it is NULL.
template <class T>
T& given(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw QueryError(std::string(name) + " is NULL");
  return *pointer;
}

inline std::string_view view_of(whilst_bytes bytes) {
  if (bytes.size == 0) return {};
  return {&given(bytes.data, "the data"), bytes.size};
}
inline whilst_bytes bytes_of(std::string_view text) { return {text.data(), text.size()}; }

const hosted::ScriptSource& source_of(const whilst_query* query);

// For a binding that is built with the engine.
hosted::Router& router_of(whilst_router* router);
hosted::Script& script_of(whilst_run* run);
const EventBatch& taken_events(const whilst_run* run);

}  // namespace whilst::c
