#include "adapters/hosted/parcel.hpp"

#include <fmt/core.h>

#include "adapters/store/pack_entry.hpp"
#include "engine/store/frames.hpp"

namespace whilst::hosted {
namespace {

/// A host may store parcels that are under way.
constexpr std::uint64_t kParcelVersion = 2;

template <class Transfer, class SomeReject>
void transfer_reject(Transfer& transfer, SomeReject& reject) {
  transfer(reject.kind, reject.input, reject.source, reject.line, reject.reason, reject.text);
}

}  // namespace

std::string Parcel::to_bytes(std::size_t groups) const {
  Packer out;
  out(kParcelVersion, groups, group, content.index());
  std::visit(Overloaded{[&](const Entry& entry) { store::pack_entry(entry, out); },
                        [&](const Reject& reject) { transfer_reject(out, reject); }},
             content);
  return std::move(out(checksum(out.bytes())).bytes());
}

Parcel Parcel::from_bytes(std::string_view bytes, std::size_t groups) {
  const std::string_view body = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  if (bytes.substr(body.size()) != pack(checksum(body))) throw RunError("the parcel is damaged");
  Unpacker in(body);
  if (in.take<std::uint64_t>() > kParcelVersion)
    throw RunError("the parcel is from a later version of Whilst");
  if (const auto own = in.take<std::size_t>(); own != groups)
    throw QueryError(fmt::format("the parcel is for one of {} key groups, not {}", own, groups));
  const auto group = in.take<std::size_t>();
  if (in.take<std::size_t>() == 0) return {group, store::unpack_entry(in)};
  Reject reject;
  transfer_reject(in, reject);
  return {group, std::move(reject)};
}

EventBatch gather(const EventBatch& events, Rows rows) {
  return {.starts = events.starts.gather(rows),
          .ends = events.ends.gather(rows),
          .columns = whilst::gather(events.columns, rows),
          .kinds = events.kinds.gather(rows),
          .edge_ids = events.edge_ids.size() == 0 ? Column() : events.edge_ids.gather(rows),
          .lines = events.lines.gather(rows),
          .sources = events.sources.gather(rows)};
}

EventBatch with_nulls_for_bad_values(EventBatch remainder, const InputUse& use) {
  for (const std::size_t column : members(use.reads)) {
    if (remainder.columns[column].size() == 0)
      remainder.columns[column] = Column::repeat(Value::null_of(use.schema[column].type), 1);
  }
  return remainder;
}

void route(const Script& script, std::size_t groups, std::size_t input, Entry::Body body,
           std::deque<Parcel>& parcels) {
  if (!script.use_of(input).used) return;
  const auto add = [&](std::size_t group, Entry::Body part) {
    parcels.push_back({group, Entry{.body = std::move(part), .input = input}});
  };
  const KeyGrouping::Input& grouping = script.grouping().inputs[input];
  const auto* events = std::get_if<EventBatch>(&body);
  const auto* bad = std::get_if<Entry::BadRecord>(&body);
  if (groups == 1 || (bad != nullptr && bad->remainder.size() == 0)) {
    add(0, std::move(body));
  } else if (bad != nullptr && !grouping.is_copied) {
    const EventBatch event = with_nulls_for_bad_values(bad->remainder, script.use_of(input));
    add(key_groups_of(grouping, event, groups)[0], std::move(body));
  } else if (events == nullptr || grouping.is_copied) {
    for (std::size_t group = 0; group < groups; ++group) add(group, body);
  } else {
    std::vector<Buffer<RowIndex>> rows(groups);
    RowIndex row = 0;
    for (const RowIndex group : key_groups_of(grouping, *events, groups))
      rows[group].push_back(row++);
    for (std::size_t group = 0; group < groups; ++group) {
      if (!rows[group].empty()) add(group, gather(*events, rows[group]));
    }
  }
}

}  // namespace whilst::hosted
