// EXCEPT and INTERSECT, as macros over the anti and the semi join.

#include "operators/basic/union.hpp"
#include "operators/builder/joins.hpp"

namespace whilst::detail {
namespace {

/// With ALL the copies of a row are numbered, so that each can meet only one on the other side.
UntypedStream matched_by_value(UntypedStream::Cut cut, const UntypedStream& left,
                               const UntypedStream& right, bool all) {
  const Schema schema = common_schema(left.schema(), right.schema(),
                                      cut == UntypedStream::Cut::anti ? "EXCEPT" : "INTERSECT");
  const auto comparable_rows = [&](const UntypedStream& side) {
    const UntypedStream converted = selected(side, [&](const Row& row) {
      Row items;
      for (const Field& field : schema)
        items.add(field.name, cast(row.at(items.size()), field.type));
      return items;
    });
    return !all ? converted : selected(converted, [](const Row& row) {
      return side_by_side(row, {{"copy", window_call("row_number", {}, {row})}});
    });
  };
  const UntypedStream kept = comparable_rows(left).cut_by(cut, comparable_rows(right), all_same);
  return selected(kept, [&](const Row& row) { return row.slice(0, schema.size()); })
      .apply(all ? "stitch" : "distinct", NoKey());
}

}  // namespace

UntypedStream UntypedStream::except(const UntypedStream& other, bool all) const {
  return matched_by_value(Cut::anti, *this, other, all);
}

UntypedStream UntypedStream::intersect(const UntypedStream& other, bool all) const {
  return matched_by_value(Cut::semi, *this, other, all);
}

}  // namespace whilst::detail
