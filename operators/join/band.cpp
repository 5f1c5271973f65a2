#include "operators/join/band.hpp"

#include "engine/data/order.hpp"

namespace whilst {
namespace {

/// A greater value has no lesser rank. That of text is its first eight bytes.
std::int64_t rank_of(const Column& values, std::size_t row) {
  if (!holds_text(values.type())) return comparable(values, row);
  const std::string_view text = values.string(row);
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < sizeof bytes; ++i)
    bytes = bytes << 8U | (i < text.size() ? static_cast<unsigned char>(text[i]) : 0U);
  return static_cast<std::int64_t>(bytes ^ (std::uint64_t{1} << 63U));
}

/// For the side's rows from `first` on. A null is within no corner. A value that fails is within
/// all, so that the residual reports it.
Buffer<std::int64_t> coordinates(const std::optional<Comparison>& axis, Port lesser,
                                 const JoinSides& sides, Port side, RowIndex first) {
  Buffer<std::int64_t> all(sides[side].size() - first, -1);
  if (!axis) return all;
  const Expr& half = axis->halves[side];
  Faults faults;
  const Column values = evaluate_from(is_decimal(half.type()) ? cast(half, Type::real) : half,
                                      sides[side], first, faults);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto flip = static_cast<std::int64_t>(side == lesser ? 0 : -1);
    all[i] = values.is_null(i) ? INT64_MAX : rank_of(values, i) ^ flip;
  }
  for (const Fault& fault : faults) all[fault.row] = INT64_MIN;
  return all;
}

}  // namespace

std::optional<Band> Band::of(const JoinLayout& layout) {
  if (!is_pure(layout.residual)) return std::nullopt;
  Band band;
  for (const Expr& term : conjuncts(layout.residual)) {
    const std::optional<Comparison> found = Comparison::of(
        is_call_of(term, kMayHold) ? term.node().args[0] : term, layout.sides[kLeft].stored.size());
    if (!found) continue;
    if (!found->if_less && !found->if_greater) band.x_ = band.y_ = found;
    if (!found->if_greater && !band.x_) band.x_ = found;
    if (!found->if_less && !band.y_) band.y_ = found;
  }
  return band.x_ || band.y_ ? std::optional(std::move(band)) : std::nullopt;
}

void Band::update(const JoinSides& sides) {
  for (const Port side : {kLeft, kRight}) {
    const auto first = static_cast<RowIndex>(points_[side].size());
    if (first == sides[side].size()) continue;
    const Buffer<std::int64_t> xs = coordinates(x_, kLeft, sides, side, first);
    const Buffer<std::int64_t> ys = coordinates(y_, kRight, sides, side, first);
    for (std::size_t i = 0; i < xs.size(); ++i) points_[side].push_back({xs[i], ys[i]});
  }
}

}  // namespace whilst
