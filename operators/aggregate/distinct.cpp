#include "operators/aggregate/distinct.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/data/order.hpp"
#include "operators/aggregate/held_value.hpp"

namespace whilst {
namespace {

/// Passes on only the first copy of a row to join a group, and the last to leave it.
class DistinctRows : public Accumulator {
 public:
  explicit DistinctRows(std::unique_ptr<Accumulator> inner) : inner_(std::move(inner)) {}

  Column run(const Changes& changes, std::span<const Column> arguments, Faults& faults) override {
    if (groups_.size() < changes.groups) groups_.resize(changes.groups);
    const Mask nulls = any_null(arguments);
    std::vector<GroupChange> passed(changes.list.begin(), changes.list.end());
    for (GroupChange& change : passed) {
      Copies& copies = groups_[change.group];
      if (change.clears) bytes_ -= bytes_of(std::exchange(copies, {}));
      if (change.weight == 0 || (!nulls.empty() && nulls[change.row] != 0)) continue;
      if (!count(copies, arguments, change)) change.weight = 0;
    }
    return inner_->run({passed, changes.results, changes.groups}, arguments, faults);
  }

  void retain(Rows groups) override {
    if (!groups.empty() && groups_.size() <= groups.back()) groups_.resize(groups.back() + 1);
    whilst::retain(groups_, groups);
    inner_->retain(groups);
  }

  std::size_t bytes() const override {
    return groups_.size() * sizeof(Copies) + bytes_ + inner_->bytes();
  }

  Column save(Rows groups) const override {
    const Column inner = inner_->save(groups);
    std::size_t next = 0;
    return packed_column(groups, [&](Group group, Packer& out) {
      out(groups_[group], std::string(inner.string(next++)));
    });
  }

  void restore(const Column& saved) override {
    ColumnBuilder inner(Type::string);
    groups_.resize(saved.size());
    for (Group group = 0; group < saved.size(); ++group) {
      std::string bytes;
      Unpacker{saved.string(group)}(groups_[group], bytes);
      inner.add_string(bytes);
      bytes_ += bytes_of(groups_[group]);
    }
    inner_->restore(inner.share());
  }

  StateHook own_state() const override { return inner_->own_state(); }

 private:
  /// How often each row is there, by its bytes.
  using Copies = boost::unordered_flat_map<std::string, std::int64_t, std::hash<std::string>>;

  static std::size_t bytes_of(const std::string& row) {
    return 2 * sizeof(Copies::value_type) + bytes_outside(row);
  }
  static std::size_t bytes_of(const Copies& copies) {
    std::size_t total = 0;
    for (const auto& [row, count] : copies) total += bytes_of(row);
    return total;
  }

  /// Returns whether it is the first or the last copy.
  bool count(Copies& copies, std::span<const Column> arguments, const GroupChange& change) {
    std::string row;
    for (const Column& column : arguments) append_sort_key(column, change.row, {}, row);
    const auto [entry, is_new] = copies.try_emplace(std::move(row), 0);
    if (is_new) bytes_ += bytes_of(entry->first);
    entry->second += change.weight;
    if (entry->second != 0) return is_new;
    bytes_ -= bytes_of(entry->first);
    copies.erase(entry);
    return true;
  }

  std::unique_ptr<Accumulator> inner_;
  std::vector<Copies> groups_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<const AggregateFunction> distinct_form(
    const std::shared_ptr<const AggregateFunction>& function) {
  // The signature only refers to the name.
  const auto owner = std::make_shared<std::pair<std::string, AggregateFunction>>(
      std::string(function->signature.name) + "_distinct", *function);
  owner->second.signature.name = owner->first;
  owner->second.make = [function](AccumulatorOptions options) {
    options.is_first_in_first_out = false;
    return std::make_unique<DistinctRows>(function->make(options));
  };
  return {owner, &owner->second};
}

}  // namespace whilst
