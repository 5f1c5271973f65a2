#include "operators/user/calls.hpp"

#include <whilst/lifetime.hpp>

#include "operators/basic/project.hpp"
#include "operators/builder/aggregation.hpp"
#include "operators/builder/expansion.hpp"
#include "operators/user/packing.hpp"

namespace whilst::detail {

namespace {

/// Holds a group's packed rows, and gives whatever `finish` makes of them.
struct GroupRule {
  using Cell = PackedRows;
  using Finish = std::function<std::string(std::span<const std::string_view> rows)>;

  static void change(Cell& cell, std::span<const Column> arguments, RowIndex row, int weight) {
    weight > 0 ? cell.add(arguments[0].string(row)) : cell.remove(arguments[0].string(row));
  }
  void write(const Cell& cell, ColumnBuilder& results) const {
    results.add_string(finish(cell.all()));
  }
  static std::size_t bytes(const Cell& cell) { return cell.bytes(); }
  static void save(const Cell& cell, Packer& out) { out(cell.all()); }
  static void restore(Cell& cell, Unpacker& in) { cell.restore(in); }

  StateHook hook;
  Finish finish;
};

/// The key of the packed rows, and then what a `Finish` gives.
UntypedStream aggregated(const UntypedStream& rows, const Window& window, std::string name,
                         const std::function<GroupRule::Finish(StateHook&)>& make) {
  const auto function =
      own_aggregate(std::move(name), 1, Type::string, [=](const AccumulatorOptions& /*options*/) {
        GroupRule rule;
        rule.finish = make(rule.hook);
        return std::make_unique<CellAccumulator<GroupRule>>(std::move(rule), Type::string);
      });
  return rows.select([&](const Row& row) {
    Row items = row.slice(0, row.size() - 1);
    const std::vector<Expr> key = values_of(items);
    items.add("rows", aggregate_call(function, {row.at(key.size())}));
    return Selection{.items = items, .keys = key, .window = window, .needs_rows = true};
  });
}

Row key_of(const Side& side, const Row& row, const Contract& contract) {
  Row key;
  for (const auto& [name, value] : side.key(row)) {
    key.add(is_column(value) && row.size() > 0 && value.node().row == row.at(0).node().row
                ? (row.begin() + static_cast<std::ptrdiff_t>(value.node().position))->name
                : name,
            cast(value, contract.key_types()[key.size()]));
  }
  return key;
}

void add_packed(std::string_view row, const Contract& contract, SideRows& sides) {
  sides[side_of(row)].push_back(unpack_row(row, contract.input(side_of(row)).schema));
}

std::size_t width_of(const Place& place, std::size_t side, const Contract& contract) {
  return place.form == Place::Form::columns ? contract.input(side).schema.size() : 1;
}

SideRows read_sides(std::span<const Column> columns, std::size_t row, std::span<const Place> places,
                    const Contract& contract) {
  SideRows sides(contract.setup().inputs.size());
  for (std::size_t side = 0; side < places.size();
       columns = columns.subspan(width_of(places[side], side, contract)), ++side) {
    if (places[side].form == Place::Form::columns) {
      sides[side].push_back(row_at(columns.first(width_of(places[side], side, contract)), row));
    } else if (places[side].form == Place::Form::packed_row) {
      add_packed(columns[0].string(row), contract, sides);
    } else if (!columns[0].is_null(row)) {
      for (std::string_view rest = columns[0].string(row); !rest.empty();)
        add_packed(unpack_text(rest), contract, sides);
    }
  }
  return sides;
}

/// The results, from a stream whose first columns are the key and whose last are those that the
/// code wrote.
Stream<> results_of(const UntypedStream& stream, std::span<const Place> places,
                    const Contract& contract) {
  return Stream<>(stream).select([&](const Row& row) {
    const std::size_t written = contract.written().size();
    return contract.result(
        row.slice(row.size() - written, written), [&](const Contract::Passed& passed) {
          return row.at(passed.key ? *passed.key : places[passed.side].first + passed.column);
        });
  });
}

/// Sets the hook, if the code has one.
auto instance_of(const decltype(Combiner::make)& code, const Contract& contract, StateHook& hook) {
  Setup setup = contract.setup();
  setup.keep_state = [&hook, who = contract.who()](const StateHook& own) {
    hook = {[=] { return guarded(who, own.save); },
            [=](const Record& saved) { guarded(who, [&] { own.restore(saved); }); }};
  };
  return guarded(contract.who(), [&] { return code(setup); });
}

/// A group's results pass through the aggregate as one string, and so does the code's failure.
constexpr char kSucceeded = '+';
constexpr char kFailed = '!';

std::string pack_results(const UserCall& call, const SideRows& sides) {
  std::string bytes(1, kSucceeded);
  try {
    for (const Record& result : call(sides)) {
      std::string values;
      for (const Value& value : result) pack_value(value, values);
      pack_text(values, bytes);
    }
  } catch (const RunError& error) {
    return kFailed + std::string(error.what());
  }
  return bytes;
}

std::size_t unpack_results(std::span<const Column> arguments, std::size_t row,
                           std::span<ColumnBuilder> added) {
  const std::string_view packed = arguments[0].string(row);
  if (packed.starts_with(kFailed)) throw RunError(std::string(packed.substr(1)));
  std::size_t count = 0;
  for (std::string_view rest = packed.substr(1); !rest.empty(); ++count) {
    std::string_view values = unpack_text(rest);
    for (ColumnBuilder& column : added) column.add(unpack_value(values, column.type()));
  }
  return count;
}

}  // namespace

UserStep user_step(std::string kind, std::string detail, Contract contract,
                   const decltype(Combiner::make)& code) {
  const auto shared = std::make_shared<const Contract>(std::move(contract));
  guarded<QueryError>(shared->who(), [&] { code(shared->setup()); });
  const auto make = [shared, code](StateHook& hook) -> UserCall {
    return [shared, call = instance_of(code, *shared, hook)](const SideRows& sides) {
      std::vector<std::vector<RowView>> views(sides.size());
      for (std::size_t side = 0; side < sides.size(); ++side) {
        for (const Record& row : sides[side]) views[side].emplace_back(shared->input(side), row);
      }
      const std::vector<RowGroup> groups(views.begin(), views.end());
      std::vector<Record> results;
      RowEmitter emitter(shared->output(), results);
      guarded(shared->who(), [&] { call(groups, emitter); });
      for (Record& result : results) result = shared->written(std::move(result));
      return results;
    };
  };
  return {std::move(kind), shared->description() + std::move(detail), shared, make};
}

UntypedStream keyed_rows(const Side& side, std::size_t index, const Contract& contract) {
  return side.stream.select([&](const Row& row) {
    Row items = key_of(side, row, contract);
    for (const auto& [name, value] : contract.shown(index, row)) items.add(name, value);
    return Selection{items};
  });
}

UntypedStream packed_rows(const Side& side, std::size_t index, const Contract& contract) {
  const Variable own{side.stream.state()};
  RowScope rows(own);
  const auto column = [&](std::size_t at) {
    return column_ref(at, rows.node()->schema()[at].type);
  };
  std::vector<Expr> order;
  if (side.stream.time_kind() != TimeKind::timeless) {
    const Expr start =
        endpoint(Endpoint::start,
                 side.stream.time_kind() == TimeKind::calendar ? Type::timestamp : Type::integer);
    // A start of always is null, and comes first.
    order = rows.resolve(std::array{!call("IS NULL", {start}), start});
  }
  for (const std::size_t tie : rows.ties(values_of(side.order_by(own.row()))))
    order.push_back(column(tie));
  Row items;
  for (const auto& [name, value] : key_of(side, own.row(), contract))
    items.add(name, rows.resolve({&value, 1})[0]);
  items.add("row",
            pack_call(index, order, rows.resolve(values_of(contract.shown(index, own.row())))));
  for (const std::size_t at : own.stream.group_key())
    items.add(rows.node()->schema()[at].name, column(at));
  return UntypedStream(StreamState(make_project(rows.node(), items), own.stream.groups));
}

UntypedStream packed_groups(const UntypedStream& rows) {
  return aggregated(rows, snapshot(), "rows", [](StateHook& /*hook*/) {
    return [](std::span<const std::string_view> group) {
      std::string bytes;
      for (const std::string_view row : group) pack_text(row, bytes);
      return bytes;
    };
  });
}

Stream<> call_for_each_row(const UntypedStream& stream, const std::vector<Place>& places,
                           const UserStep& step) {
  const auto make = [=](StateHook& hook) -> Expansion::Expand {
    return [=, call = step.make(hook)](std::span<const Column> arguments, std::size_t row,
                                       std::span<ColumnBuilder> added) {
      const std::vector<Record> results = call(read_sides(arguments, row, places, *step.contract));
      for (const Record& result : results) Codec<Record>::add(result, added);
      return results.size();
    };
  };
  const auto arguments = [&](const Row& row) {
    Row read;
    for (std::size_t side = 0; side < places.size(); ++side) {
      for (const auto& [name, value] :
           row.slice(places[side].first, width_of(places[side], side, *step.contract)))
        read.add(name, value);
    }
    return read;
  };
  const auto expansion = std::make_shared<const Expansion>(
      Expansion{step.kind, step.detail, step.contract->written(), make, true});
  return results_of(expanded(stream, expansion, arguments), places, *step.contract);
}

Stream<> call_for_each_group(const UntypedStream& rows, const Window& window,
                             const UserStep& step) {
  const auto make = [=](StateHook& hook) -> GroupRule::Finish {
    return [=, call = step.make(hook)](std::span<const std::string_view> group) {
      SideRows sides(step.contract->setup().inputs.size());
      for (const std::string_view row : group) add_packed(row, *step.contract, sides);
      return pack_results(call, sides);
    };
  };
  const auto expansion = std::make_shared<const Expansion>(
      Expansion{step.kind, step.detail, step.contract->written(),
                [](StateHook& /*hook*/) { return unpack_results; }});
  const auto last_column = [](const Row& row) { return row.slice(row.size() - 1, 1); };
  return results_of(expanded(aggregated(rows, window, step.kind, make), expansion, last_column), {},
                    *step.contract);
}

}  // namespace whilst::detail
