#include <fmt/core.h>

#include <cerrno>
#include <whilst/data_frame.hpp>

#include "adapters/formats/arrow/export.hpp"
#include "adapters/formats/arrow/import.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using detail::FrameData;

std::shared_ptr<FrameData> data_of_type(const ArrowSchema& schema) {
  auto data = std::make_shared<FrameData>(ArrowType::of(schema));
  if (data->type.format != "+s") throw QueryError("it is one column of Arrow's, and no table");
  return data;
}

/// The `private_data` of a stream.
struct FrameStream {
  DataFrame frame;
  std::size_t next = 0;

  /// Nothing but memory can fail.
  template <class Action>
  static int call(ArrowArrayStream* stream, Action action) noexcept {
    try {
      action(*static_cast<FrameStream*>(stream->private_data));
      return 0;
    } catch (const std::exception&) {
      return ENOMEM;
    }
  }
};

}  // namespace

DataFrame::DataFrame(ArrowArrayStream* stream) {
  Released own(*stream);
  stream = own.get();
  if (stream->release == nullptr) throw QueryError("the Arrow stream has been released");
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* cause = stream->get_last_error(stream);
    throw RunError(cause != nullptr ? cause : std::generic_category().message(status));
  };
  Released<ArrowSchema> schema;
  check(stream->get_schema(stream, schema.get()));
  const std::shared_ptr<FrameData> data = data_of_type(*schema.get());
  for (ArrowArray batch{}; check(stream->get_next(stream, &batch)), batch.release != nullptr;)
    data->batches.push_back(share(batch));
  data_ = data;
}

DataFrame::DataFrame(ArrowSchema* schema, ArrowArray* batch) {
  const Released own(*schema);
  SharedArray rows = share(*batch);
  if (own.get()->release == nullptr || rows->release == nullptr)
    throw QueryError("the Arrow array or its schema has been released");
  const std::shared_ptr<FrameData> data = data_of_type(*own.get());
  data->batches.push_back(std::move(rows));
  data_ = data;
}

DataFrame::DataFrame(const Schema& columns, TimeKind time_kind, Shape shape,
                     std::span<const EventBatch> batches) {
  const RecordLayout layout{columns, time_kind, shape};
  const auto data = std::make_shared<FrameData>(arrow_type_of(layout));
  for (const EventBatch& events : batches)
    data->batches.push_back(shared_batch(layout.fields(events), events.size()));
  data_ = data;
}

std::size_t DataFrame::size() const {
  std::size_t rows = 0;
  for (const SharedArray& batch : data_->batches) rows += static_cast<std::size_t>(batch->length);
  return rows;
}

Schema DataFrame::schema() const {
  Schema schema;
  for (const ArrowType& field : data_->type.children) schema.push_back({field.name, field.type()});
  return schema;
}

std::size_t DataFrame::batches() const { return data_->batches.size(); }

std::vector<Column> DataFrame::columns(std::size_t batch) const {
  const SharedArray& rows = data_->batches.at(batch);
  std::vector<Column> columns;
  for (const ArrowType& field : data_->type.children) {
    Imported column =
        import_field(data_->type, rows, columns.size(), 0, static_cast<std::size_t>(rows->length));
    if (!column.misfits.empty()) {
      throw RunError(fmt::format("{} is {}, which does not fit its type, {}", quote(field.name),
                                 quote(column.misfits.begin()->second), type_name(field.type())));
    }
    columns.push_back(std::move(column.values));
  }
  return columns;
}

void DataFrame::to_arrow(ArrowArrayStream* stream) const {
  stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* schema) {
    return FrameStream::call(self,
                             [&](FrameStream& own) { own.frame.data_->type.to_arrow(schema); });
  };
  stream->get_next = [](ArrowArrayStream* self, ArrowArray* array) {
    return FrameStream::call(self, [&](FrameStream& own) {
      array->release = nullptr;
      if (own.next < own.frame.batches()) own.frame.to_arrow(own.next++, nullptr, array);
    });
  };
  stream->get_last_error = [](ArrowArrayStream* /*self*/) { return "out of memory"; };
  stream->private_data = new FrameStream{*this};
  stream->release = [](ArrowArrayStream* self) {
    delete static_cast<FrameStream*>(self->private_data);
    self->release = nullptr;
  };
}

void DataFrame::to_arrow(std::size_t batch, ArrowSchema* schema, ArrowArray* array) const {
  const SharedArray& rows = data_->batches.at(batch);
  if (schema != nullptr) data_->type.to_arrow(schema);
  ArrayParts::of(*rows, rows).to_arrow(array);
}

}  // namespace whilst
