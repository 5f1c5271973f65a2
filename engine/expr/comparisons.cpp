#include <algorithm>
#include <functional>

#include "engine/data/order.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/expr/functions.hpp"
#include "engine/expr/json_values.hpp"
#include "engine/text/wording.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

using Notation = Function::Notation;

template <class Test>
Column booleans(std::size_t size, Test test, Mask nulls = {}) {
  Buffer<std::int64_t> result(size);
  std::int64_t* out = result.data();
  for (std::size_t row = 0; row < size; ++row) out[row] = static_cast<std::int64_t>(test(row));
  return {Type::boolean, result.share(), std::move(nulls)};
}

template <class Compare>
Column compare(const Column& a, const Column& b) {
  const auto by = [&](auto key_a, auto key_b) {
    const auto test = [=](std::size_t row) { return Compare()(key_a(row), key_b(row)); };
    return booleans(a.size(), test, either_null(a, b));
  };
  const auto strings = [](const Column& c) { return [&c](auto row) { return c.string(row); }; };
  const auto reals = [](const Column& c) {
    return [&c](auto row) { return comparable(c.real(row)); };
  };
  const auto words = [](const Column& c) {
    return [data = c.words().data()](auto row) { return data[row]; };
  };
  // Equality goes by the text, as it does for keys.
  if (a.type() == Type::json && Compare()(0, 1) != Compare()(1, 0)) {
    const auto test = [&](std::size_t row) {
      const std::weak_ordering order = compare_json(a.string(row), b.string(row));
      return Compare()(std::is_gt(order), std::is_lt(order));
    };
    return booleans(a.size(), test, either_null(a, b));
  }
  if (holds_text(a.type())) return by(strings(a), strings(b));
  if (a.type() == Type::real) return by(reals(a), reals(b));
  return by(words(a), words(b));
}

template <class Compare>
Column comparison(Call& call) {
  const Column a = call.arg(0);
  return compare<Compare>(a, call.arg(1));
}

/// Against a constant, the words that pass are one range, which may wrap around.
template <class Compare>
Buffer<RowIndex> select_comparing(Call& call) {
  const Column a = call.arg(0);
  const Value* constant = call.constant(1);
  const auto is_extreme = [](std::int64_t word) { return word == INT64_MIN || word == INT64_MAX; };
  if (constant == nullptr || constant->is_null() || !has_plain_words(a) ||
      is_extreme(constant->integer()))
    return true_rows(compare<Compare>(a, call.arg(1)));
  const std::int64_t word = constant->integer();
  constexpr bool kBelow = Compare()(0, 1);
  constexpr bool kAbove = Compare()(1, 0);
  constexpr std::int64_t kMargin = Compare()(0, 0) ? 0 : 1;
  if (kBelow && kAbove) return kernels::rows_between(a.words(), word + 1, word - 1);
  return kernels::rows_between(a.words(), kBelow ? INT64_MIN : word + kMargin,
                               kAbove ? INT64_MAX : word - kMargin);
}

template <class Compare>
Function comparing(const char* name) {
  return {.name = name,
          .notation = Notation::infix,
          .result = Type::boolean,
          .kernel = comparison<Compare>,
          .select = select_comparing<Compare>};
}

Column is_distinct(Call& call) {
  const Column a = call.arg(0);
  const Column b = call.arg(1);
  const Column equal = compare<std::equal_to<>>(a, b);
  return booleans(call.size(), [&](std::size_t row) {
    return equal.is_null(row) ? a.is_null(row) != b.is_null(row) : !equal.boolean(row);
  });
}

Column is_null(Call& call) {
  const Column value = call.arg(0);
  return booleans(call.size(), [&](std::size_t row) { return value.is_null(row); });
}

/// True if any item is equal; otherwise null if any comparison was.
Column is_in(Call& call) {
  const Column value = call.arg(0);
  Buffer<std::int64_t> found(call.size(), 0);
  Buffer<std::uint8_t> unknown(call.size(), 0);
  for (std::size_t item = 1; item < call.arity(); ++item) {
    const Column equal = compare<std::equal_to<>>(value, call.arg(item));
    for (std::size_t row = 0; row < call.size(); ++row) {
      if (equal.is_null(row)) {
        unknown[row] = 1;
      } else {
        found[row] |= equal.integer(row);
      }
    }
  }
  for (std::size_t row = 0; row < call.size(); ++row) {
    if (found[row] != 0) unknown[row] = 0;
  }
  return {Type::boolean, found.share(), unknown.share()};
}

/// The constants of a long list, in order.
class SortedList {
 public:
  explicit SortedList(std::span<const Expr> items) {
    for (const Expr& item : items) {
      const Column one = Column::repeat(item.node().value, 1);
      has_null_ |= one.is_null(0);
      if (one.is_null(0)) continue;
      if (holds_text(one.type())) {
        texts_.emplace_back(one.string(0));
      } else {
        words_.push_back(comparable(one, 0));
      }
    }
    std::ranges::sort(words_);
    std::ranges::sort(texts_);
  }

  /// As `is_in`.
  Column find(const Column& values) const {
    Buffer<std::uint8_t> unknown(values.size());
    const auto is_listed = [&](std::size_t row) {
      const bool is_null = values.is_null(row);
      const bool found =
          !is_null && (holds_text(values.type())
                           ? std::ranges::binary_search(texts_, values.string(row), std::less<>())
                           : std::ranges::binary_search(words_, comparable(values, row)));
      unknown[row] = static_cast<std::uint8_t>(is_null || (has_null_ && !found));
      return found;
    };
    return booleans(values.size(), is_listed, unknown.share());
  }

 private:
  std::vector<std::int64_t> words_;
  std::vector<std::string> texts_;
  bool has_null_ = false;
};

Expr bind_in(std::vector<Expr> args) {
  constexpr std::size_t kMostScanned = 8;
  Function function{"IN", Notation::in_list, Type::boolean, is_in};
  const auto items = std::span(args).subspan(1);
  if (items.size() > kMostScanned && std::ranges::all_of(items, is_literal)) {
    function.kernel = [list = std::make_shared<const SortedList>(items)](Call& call) {
      return list->find(call.arg(0));
    };
  }
  return make_call(std::move(function), std::move(args));
}

/// A JSON number may have a fraction, and more digits than a DOUBLE does.
Type wide_enough(Type type, std::span<const Expr> args) {
  constexpr Type kWide = decimal_type(38, 18);
  const auto fits_double = [](const Expr& arg) {
    constexpr std::int64_t kExact = std::int64_t{1} << 53U;
    const std::int64_t number = arg.node().value.integer();
    return arg.type() != Type::integer || (is_literal(arg) && -kExact < number && number < kExact);
  };
  if (type == Type::integer) return std::ranges::all_of(args, fits_double) ? Type::real : kWide;
  return is_decimal(type) && scale_of(type) <= scale_of(kWide) &&
                 precision_of(type) - scale_of(type) <= 20
             ? kWide
             : type;
}

/// A JSON value takes the type of what it is compared with.
void convert_json(std::span<Expr> args) {
  if (std::ranges::count(args, Type::json, &Expr::type) == 0) return;
  const auto other = std::ranges::find_if(
      args, [](Type type) { return type != Type::json && type != Type::null; }, &Expr::type);
  if (other == args.end()) {
    if (std::ranges::none_of(args, is_json_arithmetic)) return;
    for (Expr& arg : args) arg = json_number(cast(arg, Type::json));
    return;
  }
  const Type type = wide_enough(other->type(), args);
  for (Expr& arg : args) {
    if (arg.type() == Type::json) arg = cast(arg, type);
  }
}

}  // namespace

void add_comparisons(FunctionTable& table) {
  const auto add = [&](const Function& function, std::size_t arity = 2) {
    table.add_generic(function.name, arity, arity, [=](std::vector<Expr> args) {
      convert_json(args);
      unify(args, quote(function.name));
      return make_call(function, std::move(args));
    });
  };
  add(comparing<std::equal_to<>>("="));
  add(comparing<std::not_equal_to<>>("<>"));
  add(comparing<std::less<>>("<"));
  add(comparing<std::less_equal<>>("<="));
  add(comparing<std::greater<>>(">"));
  add(comparing<std::greater_equal<>>(">="));
  add({"IS DISTINCT FROM", Notation::infix, Type::boolean, is_distinct});
  add({"IS NULL", Notation::postfix, Type::boolean, is_null}, 1);
  table.add_generic("IN", 2, kAnyNumber, [](std::vector<Expr> args) {
    convert_json(args);
    unify(args, quote("IN"));
    return bind_in(std::move(args));
  });
}

}  // namespace whilst
