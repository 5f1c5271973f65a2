#include "adapters/connectors/kafka/avro_value.hpp"

#include <cstdlib>
#include <memory>
#include <mutex>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

/// The library's latest block, unless it has been freed.
thread_local void* latest_block = nullptr;

/// The library allocates whatever length a message claims, before it looks for those bytes.
void* allocate_within_limit(void* /*unused*/, void* old, std::size_t /*old_size*/,
                            std::size_t size) {
  constexpr std::size_t kMostBytes = std::size_t{16} << 20U;
  // Given null, it would go on with an array that has elements and no memory. So this unwinds its
  // frames, which hold nothing at that point.
  if (size > kMostBytes && old != nullptr) throw RunError("an array takes over 16 MiB");
  if (size > kMostBytes) return nullptr;
  // NOLINTBEGIN(cppcoreguidelines-no-malloc): the library is in C.
  if (size > 0) return latest_block = std::realloc(old, size);
  if (old == latest_block) latest_block = nullptr;
  std::free(old);
  return nullptr;
  // NOLINTEND(cppcoreguidelines-no-malloc)
}

template <class Handle>
auto owned(Handle* handle, void (*release)(Handle*)) {
  return std::unique_ptr<Handle, void (*)(Handle*)>(handle, release);
}

}  // namespace

void check_avro(int status) {
  if (status != 0) throw RunError(printable(avro_strerror()));
}

AvroValue::AvroValue(std::string_view schema) {
  static std::once_flag once;
  std::call_once(once, avro_set_allocator, allocate_within_limit, nullptr);
  avro_schema_t parsed = nullptr;
  check_avro(avro_schema_from_json_length(schema.data(), schema.size(), &parsed));
  avro_value_iface_t* kind = avro_generic_class_from_schema(parsed);
  avro_schema_decref(parsed);
  check_avro(kind == nullptr ? 1 : 0);
  const int status = avro_generic_value_new(kind, &value_);
  avro_value_iface_decref(kind);
  check_avro(status);
}

AvroValue::~AvroValue() { avro_value_decref(&value_); }

/// A read that fails can leave the value unfit for the next. It also loses the block of a string
/// that is cut short, which is then the latest, and one that the value does not free.
void AvroValue::renew() {
  void* const suspect = latest_block;
  avro_value_t fresh{};
  check_avro(avro_generic_value_new(value_.iface, &fresh));
  std::swap(fresh, value_);
  latest_block = suspect;
  avro_value_decref(&fresh);
  avro_free(latest_block, 0);
}

void AvroValue::read(std::string_view bytes) {
  const auto reader = owned(avro_reader_memory(bytes.data(), std::ssize(bytes)), avro_reader_free);
  latest_block = nullptr;
  try {
    if (avro_value_read(reader.get(), &value_) != 0) throw RunError("it is cut short or damaged");
  } catch (const RunError&) {
    renew();
    throw;
  }
  if (avro_skip(reader.get(), 1) == 0) throw RunError("it has bytes left over");
}

void AvroValue::write(std::string& bytes) {
  std::size_t size = 0;
  check_avro(avro_value_sizeof(&value_, &size));
  bytes.resize(size);
  const auto writer = owned(avro_writer_memory(bytes.data(), std::ssize(bytes)), avro_writer_free);
  check_avro(avro_value_write(writer.get(), &value_));
}

}  // namespace whilst::kafka
