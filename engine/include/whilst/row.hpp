#pragma once

#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <whilst/column.hpp>
#include <whilst/term.hpp>

/// Lets a struct be the row of a stream. Put it after the struct, in the same namespace, and list
/// up to 64 fields. Each is a bool, an integer, a floating-point number, a std::string, a
/// std::chrono time point or duration, a whilst::Decimal, Uuid or Json, or a std::optional of one
/// of those.
#define WHILST_ROW(Struct, ...)                                                          \
  WHILST_DETAIL_ROW(Struct, WHILST_DETAIL_EACH(WHILST_DETAIL_TERM, Struct, __VA_ARGS__), \
                    WHILST_DETAIL_EACH(WHILST_DETAIL_VISIT, Struct, __VA_ARGS__))

/// The same for any number of fields, listed as in `#define LIST(F, S) F(S, first) F(S, second)`.
#define WHILST_WIDE_ROW(Struct, LIST) \
  WHILST_DETAIL_ROW(Struct, LIST(WHILST_DETAIL_TERM, Struct), LIST(WHILST_DETAIL_VISIT, Struct))

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations and statements.
#define WHILST_DETAIL_ROW(Struct, terms, visits)                \
  [[maybe_unused]] inline auto whilst_symbolic(const Struct*) { \
    struct Symbolic {                                           \
      using Concrete [[maybe_unused]] = Struct;                 \
      terms                                                     \
    };                                                          \
    return Symbolic{};                                          \
  }                                                             \
  template <class Visit>                                        \
  void whilst_fields(const Struct* tag, Visit visit) {          \
    using Symbolic = decltype(whilst_symbolic(tag));            \
    visits                                                      \
  }                                                             \
  static_assert(true)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define WHILST_DETAIL_TERM(Struct, field) ::whilst::Term<decltype(Struct::field)> field;
#define WHILST_DETAIL_VISIT(Struct, field) visit(#field, &Struct::field, &Symbolic::field);

// A macro cannot call itself, so each rescan that AGAIN forces takes one more field.
#define WHILST_DETAIL_EACH(action, Struct, ...) \
  WHILST_DETAIL_SCAN64(WHILST_DETAIL_NEXT(action, Struct, __VA_ARGS__))
#define WHILST_DETAIL_NEXT(action, Struct, field, ...) \
  action(Struct, field)                                \
      __VA_OPT__(WHILST_DETAIL_AGAIN WHILST_DETAIL_CALL(action, Struct, __VA_ARGS__))
#define WHILST_DETAIL_AGAIN() WHILST_DETAIL_NEXT
#define WHILST_DETAIL_CALL ()
#define WHILST_DETAIL_SCAN64(...) \
  WHILST_DETAIL_SCAN16(           \
      WHILST_DETAIL_SCAN16(WHILST_DETAIL_SCAN16(WHILST_DETAIL_SCAN16(__VA_ARGS__))))
#define WHILST_DETAIL_SCAN16(...) \
  WHILST_DETAIL_SCAN4(WHILST_DETAIL_SCAN4(WHILST_DETAIL_SCAN4(WHILST_DETAIL_SCAN4(__VA_ARGS__))))
#define WHILST_DETAIL_SCAN4(...) \
  WHILST_DETAIL_SCAN1(WHILST_DETAIL_SCAN1(WHILST_DETAIL_SCAN1(WHILST_DETAIL_SCAN1(__VA_ARGS__))))
#define WHILST_DETAIL_SCAN1(...) __VA_ARGS__

namespace whilst {
namespace detail {

template <class T>
concept Struct = requires(const T* tag) { whilst_symbolic(tag); };

[[noreturn]] void refuse_null(std::string_view field);
[[noreturn]] void refuse_range(std::string_view field, std::int64_t value);
/// Throws QueryError unless the record could be a row of `columns`.
void check_record(const Record& record, std::span<const ColumnBuilder> columns);
/// Throws QueryError unless the two have the same types, and the same names if `by_name`.
void check_schema(const Schema& actual, const Schema& expected, bool by_name,
                  std::string_view what);

template <Scalar T>
void add_scalar(const T& value, ColumnBuilder& column) {
  if constexpr (Unwrap<T>::nullable) {
    value ? add_scalar(*value, column) : column.add_null();
  } else if constexpr (OneOf<T, std::string>) {
    column.add_string(value);
  } else if constexpr (OneOf<T, double>) {
    column.add_real(static_cast<double>(value));
  } else if constexpr (OneOf<T, Timestamp>) {
    column.add_integer(to_time(value));
  } else if constexpr (OneOf<T, Duration>) {
    column.add_integer(Length(value).ticks());
  } else if constexpr (OneOf<T, Decimal>) {
    column.add_decimal(value);
  } else if constexpr (OneOf<T, Uuid, Json>) {
    column.add(value);
  } else {
    column.add_integer(static_cast<std::int64_t>(value));
  }
}

/// Throws if `add_scalar` would not keep the value. Only the largest unsigned integers do that.
template <Scalar T>
void check_scalar(const T& value) {
  if constexpr (Unwrap<T>::nullable) {
    if (value) check_scalar(*value);
  } else if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(std::int64_t)) {
    std::ignore = Value(value);
  }
}

/// `Source` is a Column, or reads as one does.
template <Scalar T, class Source>
T get_scalar(const Source& column, std::size_t row, std::string_view field) {
  if constexpr (Unwrap<T>::nullable) {
    return column.is_null(row) ? T() : T(get_scalar<typename T::value_type>(column, row, field));
  } else {
    if (column.is_null(row)) refuse_null(field);
    if constexpr (OneOf<T, std::string>) {
      return T(column.string(row));
    } else if constexpr (OneOf<T, double>) {
      return static_cast<T>(column.real(row));
    } else if constexpr (OneOf<T, Timestamp>) {
      return std::chrono::floor<typename T::duration>(to_timestamp(column.integer(row)));
    } else if constexpr (OneOf<T, Duration>) {
      return std::chrono::duration_cast<T>(Duration(column.integer(row)));
    } else if constexpr (OneOf<T, Decimal>) {
      return column.decimal(row);
    } else if constexpr (OneOf<T, Uuid>) {
      return Uuid::parse(column.string(row)).value_or(Uuid());
    } else if constexpr (OneOf<T, Json>) {
      return Json(column.string(row));
    } else if constexpr (OneOf<T, bool>) {
      return column.boolean(row);
    } else {
      if (!std::in_range<T>(column.integer(row))) refuse_range(field, column.integer(row));
      return static_cast<T>(column.integer(row));
    }
  }
}

/// Converts between rows of type `T`, columns, and the symbolic rows that lambdas see.
template <class T>
struct Codec {
  static_assert(sizeof(T) == 0, "a row is a scalar, a whilst::Record, or a struct with WHILST_ROW");
};

template <Scalar T>
struct Codec<T> {
  using Symbolic = Term<T>;

  static Schema schema() { return {{"value", type_of<T>()}}; }
  static void check(const Schema& actual, std::string_view what) {
    check_schema(actual, schema(), false, what);
  }
  static Symbolic symbolic(const Row& row) { return Symbolic(row.at(0)); }
  static Row untyped(const Symbolic& term) { return {{"value", term.expr()}}; }
  static void add(const T& value, std::span<ColumnBuilder> columns) {
    check_scalar(value);
    add_scalar(value, columns[0]);
  }
  static T get(std::span<const Column> columns, std::size_t row) {
    return get_scalar<T>(columns[0], row, "value");
  }
};

template <Struct T>
struct Codec<T> {
  static constexpr const T* kTag = nullptr;
  using Symbolic = decltype(whilst_symbolic(kTag));

  static Schema schema() {
    Schema fields;
    whilst_fields(kTag, [&]<class F>(const char* name, F T::* /*field*/, auto /*term*/) {
      fields.push_back({name, type_of<F>()});
    });
    return fields;
  }
  static void check(const Schema& actual, std::string_view what) {
    check_schema(actual, schema(), true, what);
  }
  static Symbolic symbolic(const Row& row) {
    Symbolic terms;
    std::size_t next = 0;
    whilst_fields(kTag, [&]<class F>(const char* /*name*/, F T::* /*field*/, auto term) {
      terms.*term = Term<F>(row.at(next++));
    });
    return terms;
  }
  static Row untyped(const Symbolic& terms) {
    Row row;
    whilst_fields(kTag, [&](const char* name, auto /*field*/, auto term) {
      row.add(name, (terms.*term).expr());
    });
    return row;
  }
  static void add(const T& value, std::span<ColumnBuilder> columns) {
    whilst_fields(kTag,
                  [&](auto /*name*/, auto field, auto /*term*/) { check_scalar(value.*field); });
    ColumnBuilder* next = columns.data();
    whilst_fields(
        kTag, [&](auto /*name*/, auto field, auto /*term*/) { add_scalar(value.*field, *next++); });
  }
  static T get(std::span<const Column> columns, std::size_t row) {
    T value{};
    const Column* next = columns.data();
    whilst_fields(kTag, [&]<class F>(const char* name, F T::* field, auto /*term*/) {
      value.*field = get_scalar<F>(*next++, row, name);
    });
    return value;
  }
};

template <>
struct Codec<Record> {
  using Symbolic = Row;

  static void check(const Schema& /*actual*/, std::string_view /*what*/) {}
  static Row symbolic(const Row& row) { return row; }
  static Row untyped(const Row& row) { return row; }
  static void add(const Record& record, std::span<ColumnBuilder> columns) {
    check_record(record, columns);
    for (std::size_t i = 0; i < record.size(); ++i) columns[i].add(record[i]);
  }
  static Record get(std::span<const Column> columns, std::size_t row) {
    Record record;
    for (const Column& column : columns) record.push_back(column.value(row));
    return record;
  }
};

/// The row type that a symbolic row stands for.
template <class S>
struct ConcreteOf {
  using type = S::Concrete;
};
template <class T>
struct ConcreteOf<Term<T>> {
  using type = T;
};
template <>
struct ConcreteOf<Row> {
  using type = Record;
};

}  // namespace detail

/// What a lambda over a stream of `T` receives: a struct of terms with the same field names, one
/// Term if `T` is a scalar, or a Row if it is Record.
template <class T>
using Symbolic = detail::Codec<T>::Symbolic;

/// The result of a selector: a `T` made of terms, constants and `whilst::null`, one for each field
/// in the order of its WHILST_ROW.
template <class T, class... IntervalEmitter>
Symbolic<T> row(const IntervalEmitter&... parts) {
  static_assert(sizeof...(IntervalEmitter) * sizeof(Expr) == sizeof(Symbolic<T>),
                "whilst::row takes one value for each field");
  return Symbolic<T>{parts...};
}

/// Calls plain C++ on each row's `terms`, which it takes as their C++ types, and gives its result.
/// The planner cannot see into it, so it finds no join key there.
template <class Callable, class... T>
auto opaque(Callable callable, const Term<T>&... terms) {
  using Result = std::decay_t<std::invoke_result_t<Callable&, T...>>;
  const auto apply = [callable](std::span<const Column> args, std::size_t at,
                                ColumnBuilder& result) mutable {
    [[maybe_unused]] const Column* next = args.data();
    // Braces, so that the arguments are taken in order.
    std::tuple<T...> values{detail::get_scalar<T>(*next++, at, "argument")...};
    detail::Codec<Result>::add(std::apply(callable, std::move(values)), {&result, 1});
  };
  return Term<Result>(call_opaque(apply, detail::type_of<Result>(), {terms.expr()...}));
}

}  // namespace whilst
