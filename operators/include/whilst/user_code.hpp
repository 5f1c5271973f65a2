#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>
#include <whilst/checkpoint.hpp>
#include <whilst/user_row.hpp>

namespace whilst {

struct Function;

// C++ that a query calls. An exception from it makes a bad record of the row or group, or from an
// aggregate fails the query.

/// What an operator is told before its first row.
struct Setup {
  /// Those of `USING name(…)`.
  Record arguments;
  /// One for each side.
  std::vector<Schema> inputs;
  Schema output;
  /// For code that remembers something between calls, so that checkpoints hold that too. Call it
  /// only while making the code.
  std::function<void(StateHook)> keep_state = [](const StateHook& /*hook*/) {};
};

/// `code` is either a callable of type `Call`, of which each run has a copy, or a function that
/// makes one from a Setup. That is also called once as the query is built, and may throw to refuse.
template <class Call>
struct UserOperator {
  template <class Code>
  UserOperator(std::string own_name, Code code) : name(std::move(own_name)) {
    if constexpr (std::is_invocable_r_v<std::function<Call>, Code&, const Setup&>) {
      make = std::move(code);
    } else {
      make = [code = std::move(code)](const Setup& setup) {
        if (!setup.arguments.empty()) throw QueryError("it takes no arguments");
        return std::function<Call>(code);
      };
    }
  }

  std::string name;
  std::function<std::function<Call>(const Setup&)> make;
};

/// Turns a row into one row, or returns false for none.
using Processor = UserOperator<bool(const RowView& row, RowWriter& result)>;
/// Turns the rows of a group and span or window into any number.
using Reducer = UserOperator<void(RowGroup rows, RowEmitter& results)>;

/// What one result of a combiner may depend on, and so when it is called.
enum class CombinerMode : std::uint8_t {
  full,   ///< All rows of every side: once for each key and span.
  left,   ///< One left row, and all right rows or none.
  right,  ///< The mirror image.
  inner,  ///< One row of each side: once for each pair that overlaps.
};

/// Turns the live rows of two or more sides that share a key into any number.
struct Combiner : UserOperator<void(std::span<const RowGroup> sides, RowEmitter& results)> {
  template <class Code>
  Combiner(std::string own_name, CombinerMode own_mode, Code code)
      : UserOperator(std::move(own_name), std::move(code)), mode(own_mode) {}

  CombinerMode mode;
};

namespace detail {

template <class Function>
struct Parameters;
template <class R, class... Args>
struct Parameters<std::function<R(Args...)>> {
  using Result = std::decay_t<R>;
  static std::vector<Type> types() { return {type_of<std::decay_t<Args>>()...}; }
  static bool take_nulls(const Record& args) {
    constexpr std::array<bool, sizeof...(Args)> kTakesNull{Unwrap<std::decay_t<Args>>::nullable...};
    return std::ranges::equal(args, kTakesNull, [](const Value& arg, bool takes_null) {
      return takes_null || !arg.is_null();
    });
  }

  static auto read(const Record& args) {
    return [&]<std::size_t... kAt>(std::index_sequence<kAt...>) {
      return std::tuple<std::decay_t<Args>...>{
          from_value<std::decay_t<Args>>(args[kAt], "argument")...};
    }(std::index_sequence_for<Args...>());
  }
};
template <class T, class R, class... Args>
Parameters<std::function<R(Args...)>> parameters_of(R (T::*)(Args...));

/// One group's state of a user's aggregate.
class AggregateState {
 public:
  AggregateState() = default;
  AggregateState(const AggregateState&) = delete;
  AggregateState& operator=(const AggregateState&) = delete;
  virtual ~AggregateState() = default;
  virtual void add(const Record& args) = 0;
  virtual void remove(const Record& args) = 0;
  virtual Value result() = 0;
  /// Nothing if the aggregate has no `save`.
  virtual std::optional<Record> save() const = 0;
  virtual void restore(const Record& saved) = 0;
};

template <class T>
class AggregateStateOf : public AggregateState {
 public:
  using Args = decltype(parameters_of(&T::add));
  static constexpr bool kRemoves = requires { &T::remove; };

  void add(const Record& args) override {
    std::apply(std::bind_front(&T::add, &state_), Args::read(args));
  }
  void remove(const Record& args) override {
    if constexpr (kRemoves) std::apply(std::bind_front(&T::remove, &state_), Args::read(args));
  }
  Value result() override { return to_value(state_.result()); }
  std::optional<Record> save() const override {
    if constexpr (requires { &T::save; }) return state_.save();
    return std::nullopt;
  }
  void restore(const Record& saved) override {
    if constexpr (requires { &T::save; }) state_.restore(saved);
  }

 private:
  T state_{};
};

}  // namespace detail

/// A function of scalars, whose types are those of the callable's parameters and result. Where an
/// argument is null and its parameter no std::optional, the result is null. A Decimal result is a
/// DECIMAL(38, 9).
class ScalarFunction {
 public:
  template <class Code,
            class Args = detail::Parameters<decltype(std::function(std::declval<Code>()))>>
  ScalarFunction(std::string name, Code code)
      : ScalarFunction(std::move(name), Args::types(), detail::type_of<typename Args::Result>(),
                       [code](const Record& args) mutable {
                         return Args::take_nulls(args)
                                    ? detail::to_value(std::apply(code, Args::read(args)))
                                    : Value();
                       }) {}
  ScalarFunction(std::string name, std::vector<Type> parameters, Type result,
                 std::function<Value(const Record&)> code);

  /// Given many rows at once, nulls and all, it returns a value for each. It may tell `fail` of
  /// some, which are then bad records. If it throws, they all are.
  using Fail = std::function<void(std::size_t row, const std::string& reason)>;
  using OfColumns =
      std::function<Column(std::span<const Column> args, std::size_t rows, const Fail& fail)>;
  static ScalarFunction of_columns(std::string name, std::vector<Type> parameters, Type result,
                                   OfColumns code);

  const std::string& name() const { return name_; }
  Expr call(std::vector<Expr> args) const { return call_(std::move(args)); }

 private:
  ScalarFunction(std::shared_ptr<const Function> function, std::vector<Type> parameters);

  std::string name_;
  std::function<Expr(std::vector<Expr>)> call_;
};

/// An aggregate for any window. As the built-in ones do, it passes over rows with a null argument.
class Aggregate {
 public:
  /// A `T` is made for each group. It has `void add(values…)` and `result()`. With a matching
  /// `remove` it is incremental in every window; without, a group that has lost a row is added up
  /// anew. For checkpoints it has `Record save() const` and `void restore(const Record&)`.
  template <class T>
  static Aggregate of(std::string name) {
    using State = detail::AggregateStateOf<T>;
    using Result = std::decay_t<decltype(std::declval<T&>().result())>;
    return {std::move(name), State::Args::types(), detail::type_of<Result>(), State::kRemoves,
            [] { return std::make_unique<State>(); }};
  }

  const std::string& name() const { return name_; }
  /// For the selector of `Stream::aggregate`.
  Expr call(std::vector<Expr> args) const { return call_(std::move(args)); }
  template <detail::Scalar Result, class... T>
  auto call(const Term<T>&... terms) const {
    return Term<std::optional<Result>>(call_({terms.expr()...}));
  }

 private:
  Aggregate(std::string name, std::vector<Type> parameters, Type result, bool removes,
            std::function<std::unique_ptr<detail::AggregateState>()> make);

  std::string name_;
  std::function<Expr(std::vector<Expr>)> call_;
};

}  // namespace whilst
