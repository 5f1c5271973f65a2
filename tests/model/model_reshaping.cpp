#include <set>

#include "tests/model/model.hpp"

namespace whilst::model {
namespace {

Events within(const Event& span, const std::vector<Events>& sides, const Digest& digest) {
  std::set<Time> instants = {span.start, span.end};
  for (const Events& side : sides) {
    for (const Event& event : side) instants.insert({event.start, event.end});
  }
  Events results;
  for (auto now = instants.find(span.start); *now != span.end; ++now) {
    Sides live;
    bool has_any = false;
    for (const Events& side : sides) {
      live.emplace_back();
      for (const Event& event : side) {
        if (event.start <= *now && *now < event.end) live.back().push_back(event.values);
      }
      has_any |= !live.back().empty();
    }
    if (has_any) results.push_back({*now, *std::next(now), digest(live), false});
  }
  return results;
}

}  // namespace

Events pairs(const Events& input, const Matches& same_key, bool by_n, const Combine& combine) {
  const Events ordered = in_order(input, by_n);
  Events results;
  for (auto later = ordered.begin(); later != ordered.end(); ++later) {
    results = union_all(results, inner_join({*later}, {ordered.begin(), later}, same_key, combine));
  }
  return results;
}

Events combine_full(const std::vector<Events>& sides,
                    const std::function<std::optional<Values>(const Values&)>& key,
                    const Digest& digest) {
  std::map<Values, std::vector<Events>> groups;
  Events results;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const Event& event : sides[side]) {
      const std::optional<Values> own = key(event.values);
      std::vector<Events> alone(sides.size());
      (own ? groups.try_emplace(*own, alone).first->second : alone)[side].push_back(event);
      results = union_all(results, within(event, alone, digest));
    }
  }
  for (const auto& [unused, group] : groups)
    results = union_all(results, within({kAlways, kForever, {}}, group, digest));
  return results;
}

Events combine_by_row(const Events& rows, const Events& others, const Matches& same_key,
                      const Digest& digest) {
  Events results;
  for (const Event& row : rows) {
    const Events partners =
        filter(others, [&](const Values& other) { return same_key(row.values, other); });
    results = union_all(results, within(row, {{row}, partners}, digest));
  }
  return results;
}

}  // namespace whilst::model
