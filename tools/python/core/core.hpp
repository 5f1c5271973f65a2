// The compiled part of the Python package. It passes values *raw*: times as whole numbers, and
// JSON, UUIDs and decimals as text. `_values.py` does the rest, and `_core.pyi` describes each
// call.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <whilst/data_frame.hpp>

#include "adapters/job/bindings.hpp"

namespace whilst::python {

namespace nb = nanobind;

/// Any thread may copy it or let go of it, with or without the GIL.
using Shared = std::shared_ptr<const nb::object>;
Shared shared(nb::object object);

/// A Type, as Python has it.
using TypeCode = std::uint16_t;
using Columns = std::vector<std::pair<std::string, TypeCode>>;
Columns columns_of(const Schema& schema);

/// Bytes that are not UTF-8 become U+FFFD.
nb::str to_str(std::string_view text);
nb::object to_raw(const Value& value);
Value from_raw(nb::handle raw, Type type);
/// With no times.
DataFrame frame_of(const Schema& schema, std::span<const Column> columns, std::size_t rows);

/// A script, and all that binds it.
struct Script {
  SourceText source;
  Bindings bindings{};
};

void add_frames(nb::module_& module);
void add_user_code(nb::class_<Script>& script);
void add_runs(nb::module_& module);
void add_live(nb::module_& module);

}  // namespace whilst::python
