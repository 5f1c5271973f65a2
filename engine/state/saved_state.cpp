#include "engine/state/saved_state.hpp"

#include "engine/store/pack_column.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

template <class T>
const T& named(const std::map<std::string, T>& all, const std::string& name) {
  const auto found = all.find(name);
  if (found == all.end()) throw RunError("the checkpoint has no " + quote(name));
  return found->second;
}

}  // namespace

SavedTable::SavedTable(const Batch& events) : size_(events.size()) {
  set("start", {Column(Type::integer, events.starts)});
  set("end", {Column(Type::integer, events.ends)});
  set("values", events.columns);
  if (!events.ids.empty())
    set_numbers("id", all_rows(size_), [&](RowIndex row) { return events.ids[row]; });
}

Batch SavedTable::events() const {
  return {.starts = columns("start").at(0).words(),
          .ends = columns("end").at(0).words(),
          .ids = columns_.contains("id") ? numbers<EventId>("id").share() : Array<EventId>(),
          .columns = columns("values")};
}

void SavedTable::set(const std::string& name, std::vector<Column> columns) {
  columns_[name] = std::move(columns);
}

const std::vector<Column>& SavedTable::columns(const std::string& name) const {
  return named(columns_, name);
}

void SavedTable::write(Packer& out) const {
  out(size_, columns_.size());
  for (const auto& [name, columns] : columns_) {
    out(name, columns.size());
    for (const Column& column : columns) pack_column(column, out);
  }
}

SavedTable SavedTable::read(Unpacker& in) {
  SavedTable table(in.take<std::size_t>());
  for (auto names = in.take<std::size_t>(); names > 0; --names) {
    std::vector<Column>& columns = table.columns_[in.take<std::string>()];
    for (auto count = in.take<std::size_t>(); count > 0; --count)
      columns.push_back(unpack_column(table.size_, in));
  }
  return table;
}

const SavedTable& SavedState::table(const std::string& name) const { return named(tables_, name); }

const std::string& SavedState::bytes_of(const std::string& name) const {
  return named(values_, name);
}

void SavedState::put_user_state(const std::string& name, const StateHook& hook) {
  if (hook.save) put(name, hook.save());
}

void SavedState::get_user_state(const std::string& name, const StateHook& hook) const {
  if (hook.restore && values_.contains(name)) hook.restore(Unpacker(bytes_of(name)).take<Record>());
}

void SavedState::add_part(const std::string& name, SavedState part) {
  const std::string prefix = name + '/';
  for (auto& [own, value] : part.values_) values_[prefix + own] = std::move(value);
  for (auto& [own, table] : part.tables_) tables_[prefix + own] = std::move(table);
}

std::optional<SavedState> SavedState::take_part(const std::string& name) {
  const auto move_over = [prefix = name + '/'](auto& from, auto& to) {
    auto next = from.lower_bound(prefix);
    for (; next != from.end() && next->first.starts_with(prefix); next = from.erase(next))
      to[next->first.substr(prefix.size())] = std::move(next->second);
  };
  SavedState part;
  move_over(values_, part.values_);
  move_over(tables_, part.tables_);
  if (part.values_.empty() && part.tables_.empty()) return std::nullopt;
  return part;
}

void SavedState::write(Packer& out) const {
  out(values_, tables_.size());
  for (const auto& [name, table] : tables_) table.write(out(name));
}

SavedState SavedState::read(Unpacker& in) {
  SavedState state;
  in(state.values_);
  for (auto count = in.take<std::size_t>(); count > 0; --count) {
    const auto name = in.take<std::string>();
    state.add(name, SavedTable::read(in));
  }
  return state;
}

}  // namespace whilst
