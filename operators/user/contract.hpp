#pragma once

#include <whilst/user_operators.hpp>

#include "engine/expr/guard.hpp"

namespace whilst::detail {

/// What a user-defined operator reads and gives, worked out from its clauses and checked.
class Contract {
 public:
  /// Where a read-only column comes from: a part of the key, or else a column that a side shows.
  struct Passed {
    std::optional<std::size_t> key;
    std::size_t side = 0;
    std::size_t column = 0;
  };

  /// `by_row` says for each side whether the code takes it a row at a time. Throws QueryError.
  Contract(std::string_view noun, std::string name, std::span<const Side> sides,
           const std::vector<bool>& by_row, const Clauses& clauses);

  /// As in "processor `greet`".
  const std::string& who() const { return who_; }
  /// For `explain`.
  const std::string& description() const { return description_; }
  const Setup& setup() const { return setup_; }
  const RowShape& input(std::size_t side) const { return inputs_[side]; }
  const RowShape& output() const { return output_; }
  const std::vector<Type>& key_types() const { return key_types_; }
  /// Those of a side's columns that the code sees.
  Row shown(std::size_t side, const Row& row) const;

  /// The result's columns that are not read-only.
  Schema written() const;
  /// Their values among those of a whole result.
  Record written(Record result) const;
  /// The result, from the columns that were `written` and the read-only ones.
  Row result(const Row& written, const std::function<Expr(const Passed&)>& passed) const;

 private:
  void unify_keys(std::span<const Side> sides);
  void choose_shown(std::span<const Side> sides, const Clauses& clauses);
  Passed find_passed(const ClauseColumn& column, const std::vector<bool>& by_row) const;
  void produce(const Clauses& clauses, const std::vector<bool>& by_row);
  [[noreturn]] void fail(std::string_view problem) const {
    throw QueryError(who_ + ": " + std::string(problem));
  }

  std::string who_;
  std::string description_;
  std::vector<Type> key_types_;
  // By side.
  std::vector<Schema> schemas_;
  std::vector<std::vector<std::size_t>> key_columns_;  // kDropped for a key that is computed.
  std::vector<std::vector<std::size_t>> shown_;
  std::vector<RowShape> inputs_;

  RowShape output_;
  std::vector<std::optional<Passed>> passed_;  // By column of the output.
  Setup setup_;
};

}  // namespace whilst::detail
