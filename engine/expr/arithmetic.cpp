#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "engine/expr/evaluate.hpp"
#include "engine/expr/functions.hpp"

namespace whilst {
namespace {

using Int = std::int64_t;

// Plain, so that a loop can OR its rows' outcomes together.
enum Outcome : std::uint8_t { kFine = 0, kNull = 1, kOverflow = 2 };

Outcome overflow_if(bool overflowed) { return overflowed ? kOverflow : kFine; }

Outcome add(Int a, Int b, Int& result) {
  return overflow_if(__builtin_add_overflow(a, b, &result));
}

Outcome subtract(Int a, Int b, Int& result) {
  return overflow_if(__builtin_sub_overflow(a, b, &result));
}

/// The time that stands for "never" stays so, and is further from any other than a DURATION
/// reaches.
template <auto operation>
Outcome move_time(Int time, Int length, Int& result) {
  result = time;
  return time == kForever ? kFine : operation(time, length, result);
}

Outcome move_time_reversed(Int length, Int time, Int& result) {
  return move_time<add>(time, length, result);
}

Outcome subtract_times(Int a, Int b, Int& result) {
  return (a == kForever) != (b == kForever) ? kOverflow : subtract(a, b, result);
}

Outcome multiply(Int a, Int b, Int& result) {
  return overflow_if(__builtin_mul_overflow(a, b, &result));
}

Outcome divide_whole(Int a, Int b, Int& result) {
  if (b == 0) return kNull;
  if (b == -1) return subtract(0, a, result);
  result = a / b;
  return kFine;
}

Outcome remainder_whole(Int a, Int b, Int& result) {
  if (b == 0) return kNull;
  result = b == -1 ? 0 : a % b;
  return kFine;
}

template <class Operation>
Outcome exact(double a, double b, double& result) {
  result = Operation()(a, b);
  return kFine;
}

template <class T>
Outcome divide(T a, T b, double& result) {
  if (b == 0) return kNull;
  result = static_cast<double>(a) / static_cast<double>(b);
  return kFine;
}

Outcome divide_truncating(double a, double b, double& result) {
  const Outcome outcome = divide(a, b, result);
  result = std::trunc(result);
  return outcome;
}

Outcome remainder_real(double a, double b, double& result) {
  result = std::fmod(a, b);
  return b == 0 ? kNull : kFine;
}

// A long double holds every count of nanoseconds exactly.
Outcome round_duration(long double nanoseconds, Int& result) {
  if (!(std::abs(nanoseconds) <= static_cast<long double>(INT64_MAX))) return kOverflow;
  result = std::llround(nanoseconds);
  return kFine;
}

Outcome scale(Int duration, double factor, Int& result) {
  return round_duration(static_cast<long double>(duration) * factor, result);
}

Outcome scale_reversed(double factor, Int duration, Int& result) {
  return scale(duration, factor, result);
}

Outcome split(Int duration, double parts, Int& result) {
  return parts == 0 ? kNull : round_duration(static_cast<long double>(duration) / parts, result);
}

/// The slow pass over a batch in which some row was not fine. Returns the result's nulls.
Mask settle_outcomes(const Call& call, const Column& a, const Column& b,
                     const std::function<Outcome(std::size_t)>& outcome_of) {
  Buffer<std::uint8_t> nulls(call.size(), 1);
  for (std::size_t row = 0; row < call.size(); ++row) {
    if (a.is_null(row) || b.is_null(row)) continue;
    const Outcome outcome = outcome_of(row);
    if (outcome == kFine) nulls[row] = 0;
    if (outcome != kOverflow) continue;
    call.fail(row, fmt::format("{} {} {} is out of the range of {}", a.value(row).to_sql(),
                               call.function().name, b.value(row).to_sql(),
                               type_name(call.function().result)));
  }
  return nulls.share();
}

template <class A, class B, class R>
Outcome apply(Outcome (*operation)(A, B, R&), Int a, Int b, Int& word) {
  R result{};
  const Outcome outcome = operation(std::bit_cast<A>(a), std::bit_cast<B>(b), result);
  word = std::bit_cast<Int>(result);
  return outcome;
}

template <auto operation>
Column compute(const Call& call, const Column& a, const Column& b) {
  Buffer<Int> result(call.size());
  Int* out = result.data();
  const Int* left = a.words().data();
  const Int* right = b.words().data();
  const auto outcome_of = [=](std::size_t row) {
    return apply(operation, left[row], right[row], out[row]);
  };
  unsigned outcomes = kFine;
  for (std::size_t row = 0, size = call.size(); row < size; ++row) outcomes |= outcome_of(row);
  return {call.function().result, result.share(),
          outcomes == kFine ? either_null(a, b) : settle_outcomes(call, a, b, outcome_of)};
}

template <auto operation>
Column binary(Call& call) {
  const Column a = call.arg(0);
  return compute<operation>(call, a, call.arg(1));
}

/// Subtracts from zero. For doubles that is -0, which flips the sign of either zero.
template <auto subtraction>
Column negate(Call& call) {
  const Type type = call.function().result;
  const Value zero = type == Type::real ? Value(-0.0) : Value(type, 0);
  return compute<subtraction>(call, Column::repeat(zero, call.size()), call.arg(0));
}

}  // namespace

void add_arithmetic(FunctionTable& table) {
  using enum Type;
  constexpr bool kSafe = false;
  const auto infix = [&](Type a, const char* name, Type b, Type result, Column (*kernel)(Call&),
                         bool can_fail = true) {
    table.add({a, b}, {name, Function::Notation::infix, result, kernel, can_fail});
  };
  infix(integer, "+", integer, integer, binary<add>);
  infix(integer, "-", integer, integer, binary<subtract>);
  infix(integer, "*", integer, integer, binary<multiply>);
  infix(integer, "/", integer, real, binary<divide<Int>>, kSafe);
  infix(integer, "//", integer, integer, binary<divide_whole>);
  infix(integer, "%", integer, integer, binary<remainder_whole>, kSafe);

  infix(real, "+", real, real, binary<exact<std::plus<>>>, kSafe);
  infix(real, "-", real, real, binary<exact<std::minus<>>>, kSafe);
  infix(real, "*", real, real, binary<exact<std::multiplies<>>>, kSafe);
  infix(real, "/", real, real, binary<divide<double>>, kSafe);
  infix(real, "//", real, real, binary<divide_truncating>, kSafe);
  infix(real, "%", real, real, binary<remainder_real>, kSafe);

  infix(timestamp, "-", timestamp, duration, binary<subtract_times>);
  infix(timestamp, "+", duration, timestamp, binary<move_time<add>>);
  infix(timestamp, "-", duration, timestamp, binary<move_time<subtract>>);
  infix(duration, "+", duration, duration, binary<add>);
  infix(duration, "+", timestamp, timestamp, binary<move_time_reversed>);
  infix(duration, "-", duration, duration, binary<subtract>);
  infix(duration, "*", integer, duration, binary<multiply>);
  infix(integer, "*", duration, duration, binary<multiply>);
  infix(duration, "*", real, duration, binary<scale>);
  infix(real, "*", duration, duration, binary<scale_reversed>);
  infix(duration, "/", real, duration, binary<split>);
  infix(duration, "/", duration, real, binary<divide<Int>>, kSafe);
  infix(duration, "//", duration, integer, binary<divide_whole>);
  infix(duration, "%", duration, duration, binary<remainder_whole>, kSafe);

  constexpr auto kPrefix = Function::Notation::prefix;
  table.add({integer}, {"-", kPrefix, integer, negate<subtract>, true});
  table.add({real}, {"-", kPrefix, real, negate<exact<std::minus<>>>, kSafe});
  table.add({duration}, {"-", kPrefix, duration, negate<subtract>, true});
}

}  // namespace whilst
