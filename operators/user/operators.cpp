#include <whilst/macros.hpp>

#include "engine/expr/node.hpp"
#include "operators/rows/stream_state.hpp"
#include "operators/user/calls.hpp"

namespace whilst {

namespace {

using detail::Contract;
using detail::Place;
using detail::UserStep;
using Form = Place::Form;

Row side_by_side(const Row& left, const Row& right) {
  Row both = left;
  for (const auto& [name, value] : right) both.add(name, value);
  return both;
}

/// For streams whose first columns are the key.
auto same_key(const Contract& contract) {
  return [width = contract.key_types().size()](const Row& left, const Row& right) {
    std::vector<Expr> terms;
    while (terms.size() < width) terms.push_back(left.at(terms.size()) == right.at(terms.size()));
    return conjunction(terms);
  };
}

Stream<> combine_pairs(std::span<const Side> sides, const UserStep& step) {
  const Stream<> left(keyed_rows(sides[0], 0, *step.contract));
  const Stream<> right(keyed_rows(sides[1], 1, *step.contract));
  const std::size_t key_width = step.contract->key_types().size();
  return call_for_each_row(
      left.join(right, same_key(*step.contract), side_by_side).untyped(),
      {{Form::columns, key_width}, {Form::columns, left.schema().size() + key_width}}, step);
}

/// The outer join of one side's rows with the other's groups cuts them at just the right times.
Stream<> combine_rows_of(std::size_t own, std::span<const Side> sides, const UserStep& step) {
  const std::size_t other = 1 - own;
  const Stream<> rows(keyed_rows(sides[own], own, *step.contract));
  const Stream<> groups(packed_groups(packed_rows(sides[other], other, *step.contract)));
  const auto alone = [](const Row& row) {
    return side_by_side(row, {{"rows", Value::null_of(Type::string)}});
  };
  const auto with_group = [](const Row& row, const Row& group) {
    return side_by_side(row, group.slice(group.size() - 1, 1));
  };
  std::vector<Place> places(2, {Form::packed_group, rows.schema().size()});
  places[own] = {Form::columns, step.contract->key_types().size()};
  return call_for_each_row(
      left_outer_join(rows, groups, same_key(*step.contract), alone, with_group).untyped(), places,
      step);
}

Stream<> combine_groups(std::span<const Side> sides, const UserStep& step) {
  Stream<> rows(packed_rows(sides[0], 0, *step.contract));
  for (std::size_t i = 1; i < sides.size(); ++i)
    rows = rows.union_all(Stream<>(packed_rows(sides[i], i, *step.contract)));
  const std::size_t key_width = step.contract->key_types().size();
  const auto has_key = [&](const Row& row) {
    std::vector<Expr> terms;
    while (terms.size() < key_width) terms.push_back(!call("IS NULL", {row.at(terms.size())}));
    return conjunction(terms);
  };
  Stream<> grouped = call_for_each_group(rows.where(has_key).untyped(), snapshot(), step);
  if (key_width == 0) return grouped;
  const Stream<> keyless = rows.where([&](const Row& row) { return !has_key(row); });
  return grouped.union_all(
      call_for_each_row(keyless.untyped(), {{Form::packed_row, key_width}}, step));
}

}  // namespace

Stream<> process(const Side& input, const Processor& processor, const Clauses& clauses) {
  const auto code = [make = processor.make](const Setup& setup) {
    return [call = make(setup)](std::span<const RowGroup> sides, RowEmitter& results) {
      if (call(sides[0][0], results)) results.emit();
    };
  };
  const UserStep step = user_step(
      "process", "", Contract("processor", processor.name, {&input, 1}, {true}, clauses), code);
  return call_for_each_row(keyed_rows(input, 0, *step.contract),
                           {{Form::columns, step.contract->key_types().size()}}, step);
}

Stream<> reduce(const Side& input, const Window& window, const Reducer& reducer,
                const Clauses& clauses) {
  const auto code = [make = reducer.make](const Setup& setup) {
    return [call = make(setup)](std::span<const RowGroup> sides, RowEmitter& results) {
      call(sides[0], results);
    };
  };
  const UserStep step = user_step(
      "reduce", "", Contract("reducer", reducer.name, {&input, 1}, {false}, clauses), code);
  return call_for_each_group(packed_rows(input, 0, *step.contract), window, step);
}

Stream<> combine(const std::vector<Side>& sides, const Combiner& combiner, const Clauses& clauses) {
  using enum CombinerMode;
  constexpr std::size_t kMostSides = 1000;
  const CombinerMode mode = combiner.mode;
  std::vector<Side> tables = sides;
  for (Side& side : tables)
    side.stream = detail::UntypedStream(side.stream.state().to_meet_others());
  if (tables.size() < 2 || tables.size() > (mode == full ? kMostSides : 2)) {
    throw QueryError("combiner " + quote(combiner.name) +
                     (mode == full ? " takes from 2 to 1000 sides"
                                   : " takes two sides; only the mode `full` takes more"));
  }
  std::vector<bool> by_row(tables.size());
  by_row[0] = mode == left || mode == inner;
  by_row[1] = mode == right || mode == inner;
  const std::string detail =
      std::array{", mode full", ", mode left", ", mode right", ", mode inner"}.at(
          static_cast<std::size_t>(mode));
  const UserStep step =
      user_step("combine", detail, Contract("combiner", combiner.name, tables, by_row, clauses),
                combiner.make);
  if (mode == full) return combine_groups(tables, step);
  return mode == inner ? combine_pairs(tables, step)
                       : combine_rows_of(mode == left ? 0 : 1, tables, step);
}

}  // namespace whilst
