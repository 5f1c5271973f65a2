#include "operators/user/contract.hpp"

#include <fmt/format.h>

#include "engine/expr/functions.hpp"
#include "operators/rows/stream_state.hpp"

namespace whilst::detail {

namespace {

std::size_t position_of(const Schema& schema, std::string_view name) {
  auto found = std::ranges::find(schema, name, &Field::name);
  if (found == schema.end())
    found = std::ranges::find_if(schema,
                                 [&](const Field& field) { return same_name(field.name, name); });
  return found == schema.end() ? kDropped : static_cast<std::size_t>(found - schema.begin());
}

std::vector<std::string> names_in(std::span<const Schema> schemas) {
  std::vector<std::string> names;
  for (const Schema& schema : schemas)
    std::ranges::transform(schema, std::back_inserter(names), &Field::name);
  return names;
}

std::string clause_text(std::string_view word, std::span<const ClauseColumn> columns) {
  std::vector<std::string_view> names;
  for (const ClauseColumn& column : columns) names.push_back(column.name);
  return fmt::format(", {} ({})", word, fmt::join(names, ", "));
}

}  // namespace

Contract::Contract(std::string_view noun, std::string name, std::span<const Side> sides,
                   const std::vector<bool>& by_row, const Clauses& clauses)
    : who_(fmt::format("{} {}", noun, quote(name))), description_(std::move(name)) {
  std::vector<std::string> arguments;
  for (const Value& argument : clauses.arguments) arguments.push_back(argument.to_sql());
  if (!arguments.empty()) description_ += fmt::format("({})", fmt::join(arguments, ", "));
  if (!clauses.read_only.empty()) description_ += clause_text("read-only", clauses.read_only);
  if (clauses.required) description_ += clause_text("required", *clauses.required);
  for (const Side& side : sides) schemas_.push_back(side.stream.schema());
  unify_keys(sides);
  choose_shown(sides, clauses);
  produce(clauses, by_row);
  setup_ = {clauses.arguments, {}, output_.schema};
  for (const RowShape& input : inputs_) setup_.inputs.push_back(input.schema);
}

void Contract::unify_keys(std::span<const Side> sides) {
  for (const Side& side : sides) {
    const Variable own{side.stream.state()};
    const Row key = side.key(own.row());
    if (key_columns_.empty()) key_types_.resize(key.size(), Type::null);
    if (key.size() != key_types_.size()) fail("its sides have keys of different lengths");
    std::vector<std::size_t>& columns = key_columns_.emplace_back();
    for (const auto& [name, value] : key) {
      Type& type = key_types_[columns.size()];
      const std::optional<Type> common = common_type(type, value.type());
      if (!common)
        fail(fmt::format("a key is {} on one side and {} on another", type_name(type),
                         type_name(value.type())));
      type = *common;
      columns.push_back(is_column(value) && value.node().row == own.id ? value.node().position
                                                                       : kDropped);
    }
  }
}

void Contract::choose_shown(std::span<const Side> sides, const Clauses& clauses) {
  std::vector<ColumnSet> sets;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    ColumnSet& set = sets.emplace_back(schemas_[side].size(), !clauses.required);
    for (const std::size_t column : key_columns_[side]) {
      if (column != kDropped) set[column] = true;
    }
  }
  std::vector<ClauseColumn> listed = clauses.required.value_or(std::vector<ClauseColumn>());
  listed.insert(listed.end(), clauses.read_only.begin(), clauses.read_only.end());
  for (const auto& [name, only] : listed) {
    bool found = false;
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const std::size_t column =
          only.value_or(side) == side ? position_of(schemas_[side], name) : kDropped;
      if (column != kDropped) found = sets[side][column] = true;
    }
    if (!found)
      fail(fmt::format("its input has no column {}{}", quote(name),
                       suggest(name, names_in(schemas_), "there is")));
  }
  for (std::size_t side = 0; side < sides.size(); ++side) {
    shown_.push_back(members(sets[side]));
    sets[side].flip();
    inputs_.push_back({pick(schemas_[side], shown_[side]),
                       names_in(std::array{pick(schemas_[side], members(sets[side]))})});
  }
}

Contract::Passed Contract::find_passed(const ClauseColumn& column,
                                       const std::vector<bool>& by_row) const {
  std::optional<Passed> of_key;
  for (std::size_t side = 0; side < schemas_.size(); ++side) {
    const std::size_t at = position_of(schemas_[side], column.name);
    if (column.side.value_or(side) != side || at == kDropped) continue;
    if (by_row[side]) return {std::nullopt, side, position_of(inputs_[side].schema, column.name)};
    const auto key = std::ranges::find(key_columns_[side], at);
    if (key != key_columns_[side].end())
      of_key = Passed{static_cast<std::size_t>(key - key_columns_[side].begin())};
  }
  if (of_key) return *of_key;
  fail(fmt::format(
      "{} cannot be READONLY, since it is no key, and the code sees many rows of its side at once",
      quote(column.name)));
}

void Contract::produce(const Clauses& clauses, const std::vector<bool>& by_row) {
  Schema& schema = output_.schema = clauses.produce;
  passed_.resize(schema.size());
  for (const ClauseColumn& column : clauses.read_only) {
    const std::size_t at = position_of(schema, column.name);
    if (at == kDropped) fail(quote(column.name) + " is READONLY, so PRODUCE must list it");
    const Passed passed = passed_[at].emplace(find_passed(column, by_row));
    const Type type =
        passed.key ? key_types_[*passed.key] : inputs_[passed.side].schema[passed.column].type;
    if (schema[at].type == Type::null) schema[at].type = type;
    if (common_type(type, schema[at].type) != schema[at].type) {
      fail(fmt::format("{} is READONLY, so it stays {}, and cannot be {}", quote(column.name),
                       type_name(type), type_name(schema[at].type)));
    }
    output_.withheld.push_back(schema[at].name);
  }
  for (Field& field : schema) {
    if (field.type != Type::null) continue;
    const auto source = std::ranges::find_if(
        schemas_, [&](const Schema& input) { return position_of(input, field.name) != kDropped; });
    if (source == schemas_.end())
      fail(fmt::format("its input has no column {}, so PRODUCE must give its type",
                       quote(field.name)));
    field.type = (*source)[position_of(*source, field.name)].type;
  }
}

Row Contract::shown(std::size_t side, const Row& row) const {
  Row part;
  for (const std::size_t column : shown_[side])
    part.add(schemas_[side][column].name, row.at(column));
  return part;
}

Schema Contract::written() const {
  Schema schema;
  for (std::size_t i = 0; i < passed_.size(); ++i) {
    if (!passed_[i]) schema.push_back(output_.schema[i]);
  }
  return schema;
}

Record Contract::written(Record result) const {
  for (std::size_t i = passed_.size(); i-- > 0;) {
    if (passed_[i]) result.erase(result.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return result;
}

Row Contract::result(const Row& written, const std::function<Expr(const Passed&)>& passed) const {
  Row row;
  std::size_t next = 0;
  for (const auto& [name, type] : output_.schema) {
    const std::optional<Passed>& source = passed_[row.size()];
    row.add(name, source ? cast(passed(*source), type) : written.at(next++));
  }
  return row;
}

}  // namespace whilst::detail
