#include "adapters/formats/arrow/export.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"
#include "tools/python/core/core.hpp"

namespace whilst::python {
namespace {

constexpr const char* kStreamCapsule = "arrow_array_stream";

/// `keep` stays alive for as long as any of the batches does.
DataFrame read_stream(const nb::capsule& capsule, nb::object keep) {
  auto* stream = static_cast<ArrowArrayStream*>(capsule.data(kStreamCapsule));
  const Shared kept = shared(std::move(keep));
  const nb::gil_scoped_release no_gil;
  auto data = std::make_shared<detail::FrameData>(DataFrame(stream).internals());
  for (SharedArray& batch : data->batches)
    batch = SharedArray(std::make_shared<std::pair<Shared, SharedArray>>(kept, batch), batch.get());
  return DataFrame(data);
}

nb::capsule write_stream(const DataFrame& frame, nb::handle /*requested_schema*/) {
  auto stream = std::make_unique<ArrowArrayStream>();
  frame.to_arrow(stream.get());
  return {stream.release(), kStreamCapsule, [](void* given) noexcept {
            const std::unique_ptr<ArrowArrayStream> own(static_cast<ArrowArrayStream*>(given));
            if (own->release != nullptr) own->release(own.get());
          }};
}

using RawColumn = std::tuple<std::string, TypeCode, bool, nb::list>;

DataFrame from_lists(const std::vector<RawColumn>& given, std::size_t rows) {
  Schema schema;
  std::vector<Column> columns;
  for (const auto& [name, type, is_local, values] : given) {
    ColumnBuilder column(schema.emplace_back(name, Type{type}).type);
    for (const nb::handle raw : values) column.add(from_raw(raw, column.type()));
    if (column.size() != rows) throw QueryError("the columns differ in length");
    columns.push_back(column.share());
  }
  ArrowType type = ArrowType::of(schema, "UTC");
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (std::get<bool>(given[i])) type.children[i].format = "tsn:";
  }
  return DataFrame(std::make_shared<detail::FrameData>(std::move(type),
                                                       std::vector{shared_batch(columns, rows)}));
}

std::pair<std::size_t, nb::list> to_lists(const DataFrame& frame, std::size_t batch) {
  nb::list columns;
  for (const Column& column : frame.columns(batch)) {
    nb::list values;
    for (std::size_t row = 0; row < column.size(); ++row) values.append(to_raw(column.value(row)));
    columns.append(values);
  }
  return {frame.internals().batches[batch]->length, columns};
}

}  // namespace

Columns columns_of(const Schema& schema) {
  Columns columns;
  for (const Field& field : schema)
    columns.emplace_back(field.name, static_cast<TypeCode>(field.type));
  return columns;
}

nb::str to_str(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object to_raw(const Value& value) {
  if (value.is_null()) return nb::none();
  if (is_decimal(value.type())) return to_str(value.decimal().to_string());
  if (holds_text(value.type())) return to_str(value.string());
  if (value.type() == Type::real) return nb::float_(value.real());
  if (value.type() == Type::boolean) return nb::bool_(value.boolean());
  return nb::int_(value.integer());
}

Value from_raw(nb::handle raw, Type type) {
  if (raw.is_none()) return Value::null_of(type);
  if (type == Type::real) return nb::cast<double>(raw);
  if (type == Type::boolean) return nb::cast<bool>(raw);
  if (!holds_text(type)) return {type, nb::cast<std::int64_t>(raw)};
  const auto text = nb::cast<std::string>(raw);
  if (type == Type::string) return text;
  Value value = parse_value(text, type);
  if (value.is_null())
    throw RunError(quote(text) + " does not fit " + std::string(type_name(type)));
  return value;
}

DataFrame frame_of(const Schema& schema, std::span<const Column> columns, std::size_t rows) {
  return DataFrame(std::make_shared<detail::FrameData>(ArrowType::of(schema, "UTC"),
                                                       std::vector{shared_batch(columns, rows)}));
}

void add_frames(nb::module_& module) {
  nb::class_<DataFrame>(module, "Frame")
      .def_static("from_stream", read_stream)
      .def_static("from_lists", from_lists)
      .def("to_lists", to_lists)
      .def("__arrow_c_stream__", write_stream, nb::arg("requested_schema") = nb::none())
      .def("__len__", &DataFrame::size)
      .def_prop_ro("batches", &DataFrame::batches)
      .def_prop_ro("columns", [](const DataFrame& frame) { return columns_of(frame.schema()); });
}

}  // namespace whilst::python
