
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "adapters/formats/arrow/import.hpp"
#include "engine/text/decimals.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

Array<std::uint8_t> nulls_in(const ArrowSlice& slice) {
  if (!slice.may_have_nulls()) return {};
  Buffer<std::uint8_t> nulls(slice.size);
  std::uint8_t any = 0;
  for (std::size_t row = 0; row < slice.size; ++row) any |= nulls[row] = slice.bit(row, 0) ? 0 : 1;
  return any != 0 ? nulls.share() : Array<std::uint8_t>();
}

/// The general way. `add` is given each row that is not null. It adds the value, or returns its
/// text.
template <class Add>
Imported by_row(const ArrowSlice& slice, Add add) {
  ColumnBuilder values(slice.type.type());
  values.reserve(slice.size);
  Imported result;
  for (RowIndex row = 0; row < slice.size; ++row) {
    if (!slice.is_null(row)) {
      if (std::optional<std::string> misfit = add(row, values))
        result.misfits[row] = std::move(*misfit);
    }
    if (values.size() == row) values.add_null();
  }
  result.values = values.share();
  return result;
}
using Misfit = std::optional<std::string>;

template <class WordAt>
Imported all_words(const ArrowSlice& slice, WordAt word_at) {
  Buffer<std::int64_t> words(slice.size);
  for (std::size_t row = 0; row < slice.size; ++row) words[row] = word_at(row);
  return {{slice.type.type(), words.share(), nulls_in(slice)}};
}

template <class T>
Imported widened_words(const ArrowSlice& slice) {
  return all_words(slice, [&](std::size_t row) { return std::int64_t{slice.at<T>(row)}; });
}

Imported shared_words(const ArrowSlice& slice) {
  const void* first = slice.bytes(1) + slice.first * sizeof(std::int64_t);
  if (std::bit_cast<std::uintptr_t>(first) % alignof(std::int64_t) != 0)
    return widened_words<std::int64_t>(slice);
  const Array<std::int64_t> words({slice.owner, static_cast<const std::int64_t*>(first)},
                                  slice.size);
  return {{slice.type.type(), words, nulls_in(slice)}};
}

Imported import_unsigned(const ArrowSlice& slice) {
  Imported shared = shared_words(slice);
  if (std::ranges::min(shared.values.words()) >= 0) return shared;
  return by_row(slice, [&](std::size_t row, ColumnBuilder& values) -> Misfit {
    if (shared.values.integer(row) < 0) return fmt::to_string(slice.at<std::uint64_t>(row));
    values.add_integer(shared.values.integer(row));
    return std::nullopt;
  });
}

double from_half(std::uint16_t bits) {
  const int exponent = bits >> 10U & 0x1F;
  const int fraction = bits & 0x3FF;
  double size = std::ldexp(exponent == 0 ? fraction : fraction + 0x400, std::max(exponent, 1) - 25);
  if (exponent == 0x1F) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >> 15U != 0 ? -size : size;
}

/// For one that is out of range.
std::string text_of_time(WideTime time, Type type) {
  constexpr WideTime kFurthestDay = 10'000'000;
  const WideTime day = round_down(time, kOneDay) / kOneDay;
  if (type == Type::duration || day < -kFurthestDay || day > kFurthestDay)
    return fmt::format("{} seconds", time / kSecond);
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(static_cast<int>(day)))};
  const auto second = static_cast<int>((time - day * kOneDay) / kSecond);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, second / 3600, second / 60 % 60,
                     second % 60);
}

/// As in text, the year 9999 stands for never.
Misfit add_nanoseconds(WideTime time, ColumnBuilder& values) {
  const bool is_never = values.type() != Type::duration &&
                        time >= WideTime{kEpochOfLastYear} * kSecond &&
                        time < WideTime{kEpochOfForever} * kSecond + WideTime{2} * kOneDay;
  if (!is_never && clamp_time(time) != time) return text_of_time(time, values.type());
  values.add_integer(clamp_time(time));
  return std::nullopt;
}

template <class T>
Imported import_counts(const ArrowSlice& slice, Time unit) {
  if (unit == 1) return shared_words(slice);
  bool overflows = false;
  Imported scaled = all_words(slice, [&](std::size_t row) {
    Time time = 0;
    overflows |= __builtin_mul_overflow(slice.at<T>(row), unit, &time);
    return time;
  });
  if (!overflows) return scaled;
  return by_row(slice, [&](std::size_t row, ColumnBuilder& values) {
    // DuckDB and PostgreSQL write that for 'infinity'.
    const bool is_greatest =
        slice.at<T>(row) == std::numeric_limits<T>::max() && values.type() != Type::duration;
    return add_nanoseconds(is_greatest ? kForever : WideTime{slice.at<T>(row)} * unit, values);
  });
}

/// A month has no fixed length.
Imported import_intervals(const ArrowSlice& slice) {
  struct Interval {
    std::int32_t months;
    std::int32_t days;
    std::int64_t nanoseconds;
  };
  return by_row(slice, [&](std::size_t row, ColumnBuilder& values) -> Misfit {
    Interval interval{};
    if (slice.type.format == "tiM") interval.months = slice.at<std::int32_t>(row);
    if (slice.type.format == "tin") interval = slice.at<Interval>(row);
    if (slice.type.format == "tiD") {
      const auto [days, milliseconds] = slice.at<std::array<std::int32_t, 2>>(row);
      interval = {0, days, std::int64_t{milliseconds} * 1'000'000};
    }
    if (interval.months != 0)
      return fmt::format("{} months and {} days", interval.months, interval.days);
    return add_nanoseconds(WideTime{interval.days} * kOneDay + interval.nanoseconds, values);
  });
}

Imported import_times(const ArrowSlice& slice) {
  const std::string& format = slice.type.format;
  if (format.starts_with("ti")) return import_intervals(slice);
  if (format == "tdD") return import_counts<std::int32_t>(slice, kOneDay);
  const Time unit =
      std::map<char, Time>{{'s', kSecond}, {'m', 1'000'000}, {'u', 1000}, {'n', 1}}.at(
          format.at(2));
  return format == "tts" || format == "ttm" ? import_counts<std::int32_t>(slice, unit)
                                            : import_counts<std::int64_t>(slice, unit);
}

/// Of a number in two's complement, with its least part first.
std::string digits_of(std::vector<std::uint32_t> parts) {
  const bool is_negative = parts.back() >> 31U != 0;
  for (bool carries = true; std::uint32_t& part : parts) {
    if (is_negative) part = ~part + (carries ? 1 : 0);
    carries &= part == 0;
  }
  std::string digits;
  do {
    std::uint64_t rest = 0;
    for (std::uint32_t& part : std::views::reverse(parts)) {
      rest = rest << 32U | part;
      part = static_cast<std::uint32_t>(rest / 10);
      rest %= 10;
    }
    digits += static_cast<char>('0' + rest);
  } while (std::ranges::count(parts, 0) != std::ssize(parts));
  if (is_negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

Imported import_decimals(const ArrowSlice& slice) {
  const std::vector<int> parameters = slice.type.parameters();
  const std::size_t width =
      parameters.size() > 2 ? static_cast<std::size_t>(parameters[2]) / 8 : 16;
  const Type type = slice.type.type();
  const Decimal::Units limit = power_of_ten(precision_of(type));
  const bool is_plain = width == sizeof(Decimal::Units) && parameters[1] == scale_of(type);
  return by_row(slice, [&](std::size_t row, ColumnBuilder& values) -> Misfit {
    if (const auto units = is_plain ? slice.at<Decimal::Units>(row) : limit;
        units < limit && units > -limit) {
      values.add_string({decimal_bytes(units).data(), sizeof units});
      return std::nullopt;
    }
    std::vector<std::uint32_t> parts(width / 4);
    std::memcpy(parts.data(), slice.bytes(1) + (slice.first + row) * width, width);
    std::string text = fmt::format("{}e{}", digits_of(std::move(parts)), -parameters[1]);
    const std::optional<Decimal> value = parse_decimal(text, type, Rounding::refuse);
    if (!value) return text;
    values.add_decimal(*value);
    return std::nullopt;
  });
}

template <class TextAt>
Imported copied_texts(const ArrowSlice& slice, TextAt text_at) {
  std::string canonical;
  return by_row(slice, [&](std::size_t row, ColumnBuilder& values) -> Misfit {
    const std::string_view text = text_at(row);
    if (values.type() == Type::uuid) {
      Uuid id;
      std::memcpy(id.bytes.data(), text.data(), id.bytes.size());
      values.add_string(id.to_string());
    } else if (!is_utf8(text) ||
               (values.type() == Type::json && !canonicalize_json(text, canonical).empty())) {
      return std::string(text);
    } else if (values.type() == Type::string || canonical != "null") {
      values.add_string(values.type() == Type::string ? text : canonical);
    }
    return std::nullopt;
  });
}

template <class Offset>
Imported import_strings(const ArrowSlice& slice) {
  const auto offset = [&](std::size_t row) {
    return static_cast<std::size_t>(slice.at<Offset>(row));
  };
  const std::size_t first = offset(0);
  const std::string_view text(slice.bytes(2) + first, offset(slice.size) - first);
  bool can_share =
      slice.type.type() == Type::string && text.size() <= Column::kMaxStringBytes && is_utf8(text);
  const Column words = all_words(slice, [&](std::size_t row) {
                         const std::size_t begin = offset(row) - first;
                         can_share &= begin >= text.size() || !is_continuation(text[begin]);
                         return static_cast<std::int64_t>(begin << Column::kLengthBits |
                                                          (offset(row + 1) - offset(row)));
                       }).values;
  if (can_share)
    return {
        {Type::string, words.words(), words.nulls(), {{slice.owner, text.data()}, text.size()}}};
  return copied_texts(slice, [&](std::size_t row) {
    return text.substr(offset(row) - first, offset(row + 1) - offset(row));
  });
}

/// A short string stands in its view, after its length.
Imported import_views(const ArrowSlice& slice) {
  struct View {
    std::uint32_t size;
    std::uint32_t prefix;
    std::uint32_t buffer;
    std::uint32_t offset;
  };
  return copied_texts(slice, [&](std::size_t row) {
    const auto view = slice.at<View>(row);
    const bool is_inside = view.size <= sizeof view - sizeof view.size;
    return std::string_view(
        is_inside ? slice.bytes(1) + (slice.first + row) * sizeof view + sizeof view.size
                  : slice.bytes(2 + view.buffer) + view.offset,
        view.size);
  });
}

}  // namespace

Imported import_scalars(const ArrowSlice& slice) {
  const auto real = [](double value) { return std::bit_cast<std::int64_t>(value); };
  if (slice.type.extension() == "pandas.period")
    throw RunError(
        quote(slice.type.name) +
        " holds pandas' periods, which are bare numbers here; store their to_timestamp()");
  if (slice.type.extension() == "arrow.bool8")
    return all_words(slice, [&](std::size_t row) { return slice.at<char>(row) != 0 ? 1 : 0; });
  switch (slice.type.format.at(0)) {
    case 'b': return all_words(slice, [&](std::size_t row) { return slice.bit(row, 1) ? 1 : 0; });
    case 'c': return widened_words<std::int8_t>(slice);
    case 'C': return widened_words<std::uint8_t>(slice);
    case 's': return widened_words<std::int16_t>(slice);
    case 'S': return widened_words<std::uint16_t>(slice);
    case 'i': return widened_words<std::int32_t>(slice);
    case 'I': return widened_words<std::uint32_t>(slice);
    case 'l':
    case 'g': return shared_words(slice);
    case 'L': return import_unsigned(slice);
    case 'e':
      return all_words(
          slice, [&](std::size_t row) { return real(from_half(slice.at<std::uint16_t>(row))); });
    case 'f': return all_words(slice, [&](std::size_t row) { return real(slice.at<float>(row)); });
    case 'd': return import_decimals(slice);
    case 't': return import_times(slice);
    case 'u':
    case 'z': return import_strings<std::int32_t>(slice);
    case 'U':
    case 'Z': return import_strings<std::int64_t>(slice);
    case 'v': return import_views(slice);
    case 'w':
      return copied_texts(
          slice,
          [&, width = static_cast<std::size_t>(slice.type.parameters().at(0))](std::size_t row) {
            return std::string_view(slice.bytes(1) + (slice.first + row) * width, width);
          });
    default:
      throw RunError(fmt::format("column {} has the Arrow format {}, which is not known",
                                 quote(slice.type.name), quote(slice.type.format)));
  }
}

}  // namespace whilst
