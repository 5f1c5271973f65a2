#include "adapters/store/pack_entry.hpp"

#include <algorithm>
#include <numeric>

#include "engine/store/pack_column.hpp"

namespace whilst::store {
namespace {

/// The kind of a bad record that is followed by its remainder. The others are as in Entry::Body.
constexpr std::size_t kPartlyBad = std::variant_size_v<Entry::Body>;

/// Calls `use` with an unsigned integer of that many bytes.
template <class Use>
void with_width(std::size_t width, Use use) {
  switch (width) {
    case 1: use(std::uint8_t{}); break;
    case 2: use(std::uint16_t{}); break;
    case 4: use(std::uint32_t{}); break;
    default: use(std::uint64_t{});
  }
}

/// The numbers of a batch are mostly close together, and narrowing them costs far less than
/// compressing their zeros would.
template <class T>
void pack_numbers(const Array<T>& numbers, Packer& out) {
  out(numbers.size());
  if (numbers.empty()) return;
  const auto least = static_cast<std::uint64_t>(std::ranges::min(numbers));
  const std::uint64_t range = static_cast<std::uint64_t>(std::ranges::max(numbers)) - least;
  const std::size_t width =
      std::bit_ceil((static_cast<std::size_t>(std::bit_width(range)) + 7) / 8);
  out(least, width);
  with_width(width, [&]<class Narrow>(Narrow) {
    Buffer<Narrow> narrow(numbers.size());
    std::ranges::transform(numbers, narrow.data(), [=](T number) {
      return static_cast<Narrow>(static_cast<std::uint64_t>(number) - least);
    });
    out.put_raw(narrow.data(), narrow.bytes());
  });
}

template <class T>
Array<T> unpack_numbers(Unpacker& in) {
  const auto size = in.take<std::size_t>();
  if (size == 0) return {};
  const auto least = in.take<std::uint64_t>();
  Buffer<T> numbers;
  with_width(in.take<std::size_t>(), [&]<class Narrow>(Narrow narrow) {
    const char* bytes = in.take_raw(size, sizeof narrow).data();
    T* first = numbers.extend(size);
    for (std::size_t i = 0; i < size; ++i) {
      std::memcpy(&narrow, bytes + i * sizeof narrow, sizeof narrow);
      first[i] = static_cast<T>(least + narrow);
    }
  });
  return numbers.share();
}

void pack_part(const Column& column, Packer& out) {
  out(column.type());
  if (holds_text(column.type())) {
    pack_column(column, out(column.size()));
  } else {
    pack_numbers(column.words(), out);
    pack_numbers(column.nulls(), out);
  }
}

Column unpack_part(Unpacker& in) {
  const auto type = in.take<Type>();
  if (holds_text(type)) return unpack_column(in.take<std::size_t>(), in);
  return {type, unpack_numbers<std::int64_t>(in), unpack_numbers<std::uint8_t>(in)};
}

/// Each line's distance from the one before is nearly always 1.
void pack_lines(const Array<std::int64_t>& lines, Packer& out) {
  Buffer<std::int64_t> steps(lines.size());
  std::adjacent_difference(lines.begin(), lines.end(), steps.data());
  out(lines.empty() ? 0 : std::exchange(steps[0], 0));
  pack_numbers(steps.share(), out);
}

Array<std::int64_t> unpack_lines(Unpacker& in) {
  const auto first = in.take<std::int64_t>();
  const Array<std::int64_t> steps = unpack_numbers<std::int64_t>(in);
  Buffer<std::int64_t> lines(steps.size());
  std::inclusive_scan(steps.begin(), steps.end(), lines.data(), std::plus(), first);
  return lines.share();
}

void pack_events(const EventBatch& events, Packer& out) {
  pack_numbers(events.starts, out);
  pack_numbers(events.ends, out);
  pack_numbers(events.kinds, out);
  pack_lines(events.lines, out);
  for (const Column* part : {&events.edge_ids, &events.texts, &events.sources})
    pack_part(*part, out);
  out(events.columns.size());
  for (const Column& column : events.columns) pack_part(column, out);
}

EventBatch unpack_events(Unpacker& in) {
  EventBatch events;
  events.starts = unpack_numbers<Time>(in);
  events.ends = unpack_numbers<Time>(in);
  events.kinds = unpack_numbers<EventKind>(in);
  events.lines = unpack_lines(in);
  for (Column* part : {&events.edge_ids, &events.texts, &events.sources}) *part = unpack_part(in);
  for (auto count = in.take<std::size_t>(); count > 0; --count)
    events.columns.push_back(unpack_part(in));
  return events;
}

/// Gives `transfer` each field of a body that is no batch.
template <class Body, class Transfer>
void for_fields(Body& body, Transfer& transfer) {
  using Kind = std::remove_const_t<Body>;
  if constexpr (std::same_as<Kind, Entry::Begin>) transfer(body.has_grace);
  if constexpr (std::same_as<Kind, Entry::Stop>) transfer(body.kind);
  if constexpr (std::same_as<Kind, Entry::Cti>) transfer(body.time);
  if constexpr (std::same_as<Kind, Entry::Tick>) transfer(body.is_busy);
  if constexpr (std::same_as<Kind, Entry::BadRecord>)
    transfer(body.origin.line, body.origin.text, body.origin.source, body.reason);
}

template <std::size_t Index = 0>
Entry::Body body_of_kind(std::size_t kind) {
  if constexpr (Index == std::variant_size_v<Entry::Body>) {
    throw RunError("a stored entry is of no known kind");
  } else {
    return kind == Index ? Entry::Body(std::in_place_index<Index>) : body_of_kind<Index + 1>(kind);
  }
}

}  // namespace

void pack_entry(const Entry& entry, Packer& out) {
  const auto* bad = entry.as<Entry::BadRecord>();
  const bool is_partly_bad = bad != nullptr && bad->remainder.size() > 0;
  out(is_partly_bad ? kPartlyBad : entry.body.index(), entry.input, entry.producer, entry.sender,
      entry.time);
  std::visit(Overloaded{[&](const EventBatch& events) { pack_events(events, out); },
                        [&](const auto& body) { for_fields(body, out); }},
             entry.body);
  if (is_partly_bad) pack_events(bad->remainder, out);
}

Entry unpack_entry(Unpacker& in) {
  const auto kind = in.take<std::size_t>();
  Entry entry{kind == kPartlyBad ? Entry::BadRecord() : body_of_kind(kind)};
  in(entry.input, entry.producer, entry.sender, entry.time);
  std::visit(Overloaded{[&](EventBatch& events) { events = unpack_events(in); },
                        [&](auto& body) { for_fields(body, in); }},
             entry.body);
  if (kind == kPartlyBad) std::get<Entry::BadRecord>(entry.body).remainder = unpack_events(in);
  return entry;
}

}  // namespace whilst::store
