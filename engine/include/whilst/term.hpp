#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <whilst/expr.hpp>

namespace whilst {

template <class T>
class Term;

namespace detail {

template <class T>
struct Unwrap {
  using type = T;
  static constexpr bool nullable = std::same_as<T, Null>;
};
template <class T>
struct Unwrap<std::optional<T>> {
  using type = T;
  static constexpr bool nullable = true;
};
template <class T>
struct Unwrap<Term<T>> : Unwrap<T> {};

template <class T>
inline constexpr bool kIsTerm = false;
template <class T>
inline constexpr bool kIsTerm<Term<T>> = true;

/// The C++ type that stands for the column type of a term, a field or a constant.
std::int64_t plain(std::integral auto);
bool plain(bool);
double plain(std::floating_point auto);
std::string plain(std::convertible_to<std::string_view> auto);
template <class D>
Timestamp plain(std::chrono::sys_time<D>);
template <class Rep, class Period>
Duration plain(std::chrono::duration<Rep, Period>);
Null plain(Null);
Decimal plain(std::same_as<Decimal> auto);
Uuid plain(Uuid);
Json plain(Json);

template <class T>
using Plain = decltype(plain(std::declval<typename Unwrap<std::decay_t<T>>::type>()));

template <class T>
concept Scalar = requires { typename Plain<T>; };
template <class T, class... Plains>
concept OneOf = (std::same_as<Plain<T>, Plains> || ...);
template <class T>
concept Number = OneOf<T, std::int64_t, double>;
template <class A, class B>
concept EitherIsTerm = Scalar<A> && Scalar<B> && (kIsTerm<A> || kIsTerm<B>);
template <class From, class To>
concept Widens = OneOf<From, Plain<To>, Null> || (Number<From> && OneOf<To, double>) ||
                 (OneOf<From, std::int64_t> && OneOf<To, Decimal>);
template <class A, class B>
concept Comparable = EitherIsTerm<A, B> && (Widens<A, B> || Widens<B, A>);

template <Scalar T>
constexpr Type type_of() {
  if (OneOf<T, bool>) return Type::boolean;
  if (OneOf<T, std::int64_t>) return Type::integer;
  if (OneOf<T, double>) return Type::real;
  if (OneOf<T, std::string>) return Type::string;
  if (OneOf<T, Timestamp>) return Type::timestamp;
  if (OneOf<T, Decimal>) return decimal_type();
  if (OneOf<T, Uuid>) return Type::uuid;
  if (OneOf<T, Json>) return Type::json;
  return OneOf<T, Duration> ? Type::duration : Type::null;
}

/// Whether the C++ type of the one also stands for the other. Decimal does for every DECIMAL.
constexpr bool holds(Type wanted, Type actual) {
  return wanted == actual || (is_decimal(wanted) && is_decimal(actual));
}

template <Scalar T>
Expr to_expr(const T& value) {
  if constexpr (kIsTerm<T>) {
    return value.expr();
  } else if constexpr (std::same_as<T, std::optional<typename Unwrap<T>::type>>) {
    return value ? Expr(Value(*value)) : Expr();
  } else {
    return Value(value);
  }
}

/// A term of `R`, made optional if any of the operands is.
template <class R, class... Operands>
using Result = Term<
    std::conditional_t<(Unwrap<std::decay_t<Operands>>::nullable || ...), std::optional<R>, R>>;

template <class R, class... Operands>
Result<R, Operands...> operate(std::string_view name, const Operands&... operands) {
  return Result<R, Operands...>(call(name, {to_expr(operands)...}));
}

/// The plain type of what C++ arithmetic would give.
template <class Operation, class A, class B>
  requires(EitherIsTerm<A, B> && !OneOf<A, bool> && !OneOf<B, bool>)
using Arithmetic = Plain<std::invoke_result_t<Operation, Plain<A>, Plain<B>>>;

}  // namespace detail

/// A value of type `T` inside a query's lambda. Operators on terms build an expression tree, and
/// operands of the wrong types do not compile. A term of `std::optional` may be null.
template <class T>
class Term {
 public:
  /// Null.
  Term() : Term(Expr()) {}
  /// From a constant, `whilst::null` or another term. An integer may become a double.
  template <detail::Widens<T> U>
  Term(const U& value) : Term(detail::to_expr(value)) {}
  explicit Term(const Expr& expr)
      : expr_(detail::holds(detail::type_of<T>(), expr.type())
                  ? expr
                  : whilst::cast(expr, detail::type_of<T>())) {}

  const Expr& expr() const { return expr_; }

  Term<bool> is_null() const { return Term<bool>(call("IS NULL", {expr_})); }
  template <class U>
    requires detail::Comparable<Term, U>
  Term<bool> is_distinct_from(const U& other) const {
    return Term<bool>(call("IS DISTINCT FROM", {expr_, detail::to_expr(other)}));
  }
  template <class... Items>
    requires(detail::Comparable<Term, Items> && ...)
  auto in(const Items&... items) const {
    return detail::operate<bool>("IN", *this, items...);
  }
  template <detail::OneOf<std::string> Pattern>
    requires detail::OneOf<T, std::string>
  auto like(const Pattern& pattern) const {
    return detail::operate<bool>("LIKE", *this, pattern);
  }
  /// A member of a JSON object, or an element of an array. Null if there is none.
  template <detail::OneOf<std::string, std::int64_t> Key>
    requires detail::OneOf<T, Json>
  auto operator[](const Key& key) const {
    return Term<std::optional<Json>>(call("->", {expr_, detail::to_expr(key)}));
  }
  template <detail::Scalar To>
  auto cast() const {
    return detail::Result<To, T>(expr_);
  }
  template <detail::Scalar To>
  auto try_cast() const {
    return Term<std::optional<To>>(whilst::try_cast(expr_, detail::type_of<To>()));
  }

 private:
  Expr expr_;
};

// Each operator is the same four lines, and must be spelt out to be found.
#define WHILST_DEFINE_COMPARISON(op, name)    \
  template <class A, class B>                 \
    requires detail::Comparable<A, B>         \
  auto operator op(const A& a, const B& b) {  \
    return detail::operate<bool>(name, a, b); \
  }
WHILST_DEFINE_COMPARISON(==, "=")
WHILST_DEFINE_COMPARISON(!=, "<>")
WHILST_DEFINE_COMPARISON(<, "<")
WHILST_DEFINE_COMPARISON(<=, "<=")
WHILST_DEFINE_COMPARISON(>, ">")
WHILST_DEFINE_COMPARISON(>=, ">=")
#undef WHILST_DEFINE_COMPARISON

/// Also joins strings.
template <class A, class B, class R = detail::Arithmetic<std::plus<>, A, B>>
auto operator+(const A& a, const B& b) {
  return detail::operate<R>(std::same_as<R, std::string> ? "||" : "+", a, b);
}

template <class A, class B, class R = detail::Arithmetic<std::minus<>, A, B>>
auto operator-(const A& a, const B& b) {
  return detail::operate<R>("-", a, b);
}

template <class A, class B, class R = detail::Arithmetic<std::multiplies<>, A, B>>
auto operator*(const A& a, const B& b) {
  return detail::operate<R>("*", a, b);
}

/// True division, also of integers. Division by zero is null, here and in `%` and `quotient`.
template <class A, class B, class R = detail::Arithmetic<std::divides<>, A, B>>
auto operator/(const A& a, const B& b) {
  using Exact = std::conditional_t<detail::Number<R>, double, R>;
  return Term<std::optional<Exact>>(detail::to_expr(a) / detail::to_expr(b));
}

template <class A, class B, class R = detail::Arithmetic<std::modulus<>, A, B>>
auto operator%(const A& a, const B& b) {
  return Term<std::optional<R>>(detail::to_expr(a) % detail::to_expr(b));
}

/// Division that rounds toward zero: SQL's `//`.
template <class A, class B, class R = detail::Arithmetic<std::divides<>, A, B>>
auto quotient(const A& a, const B& b) {
  return Term<std::optional<R>>(call("//", {detail::to_expr(a), detail::to_expr(b)}));
}

template <detail::OneOf<std::int64_t, double, Duration, Decimal> T>
auto operator-(const Term<T>& value) {
  return detail::operate<detail::Plain<T>>("-", value);
}

template <detail::OneOf<bool> A, detail::OneOf<bool> B>
  requires detail::EitherIsTerm<A, B>
auto operator&&(const A& a, const B& b) {
  return detail::operate<bool>("AND", a, b);
}

template <detail::OneOf<bool> A, detail::OneOf<bool> B>
  requires detail::EitherIsTerm<A, B>
auto operator||(const A& a, const B& b) {
  return detail::operate<bool>("OR", a, b);
}

template <detail::OneOf<bool> T>
auto operator!(const Term<T>& value) {
  return detail::operate<bool>("NOT", value);
}

template <class T, detail::Widens<T> Fallback>
auto coalesce(const Term<T>& value, const Fallback& fallback) {
  return detail::Result<detail::Plain<T>, Fallback>(
      call("coalesce", {value.expr(), detail::to_expr(fallback)}));
}

/// Any function of SQL by its name, as a term of type `Result`: `call<double>("sqrt", r.x)`. A
/// wrong name or type throws QueryError.
template <detail::Scalar Result, detail::Scalar... Args>
Term<Result> call(std::string_view name, const Args&... args) {
  return Term<Result>(call(name, std::vector<Expr>{detail::to_expr(args)...}));
}

/// SQL's CASE WHEN. A null condition counts as false.
template <detail::OneOf<bool> Condition, class A, class B>
  requires detail::Widens<A, B> || detail::Widens<B, A>
auto if_else(const Term<Condition>& condition, const A& a, const B& b) {
  using R = std::conditional_t<detail::Widens<A, B>, detail::Plain<B>, detail::Plain<A>>;
  return detail::Result<R, A, B>(
      call("CASE", {condition.expr(), detail::to_expr(a), detail::to_expr(b)}));
}

}  // namespace whilst
