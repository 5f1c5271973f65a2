#include "adapters/formats/timeline/axis.hpp"

#include <algorithm>

#include "engine/text/times.hpp"
#include "engine/time/time_pattern.hpp"

namespace whilst {
namespace {

constexpr Time kMinute = 60 * kSecond;
constexpr Time kDay = kMinute * 24 * 60;

/// Ascending: 1, 2, 5, 10 and so on, or from a second up, those of a clock.
std::vector<Time> round_steps(bool of_clock) {
  std::vector<Time> steps = {1, 2, 5};
  const Time limit = of_clock ? kSecond : kForever;
  for (std::size_t i = 0; steps[i] < limit / 10; ++i) steps.push_back(steps[i] * 10);
  if (!of_clock) return steps;
  for (const Time seconds : {1, 2, 5, 10, 15, 30}) steps.push_back(seconds * kSecond);
  for (const Time minutes : {1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720})
    steps.push_back(minutes * kMinute);
  for (const Time days : {1, 2, 7, 14, 31, 92, 366, 732, 1830, 3660, 18'300, 36'600})
    steps.push_back(days * kDay);
  return steps;
}

}  // namespace

Axis::Axis(Span times, std::size_t cells, const RecordLayout& layout)
    : times_(times), cells_(cells), layout_(layout), zone_(layout.zone.value_or(TimeZone())) {}

std::size_t Axis::cell_of(Time time) const {
  const WideTime length = std::max<WideTime>(WideTime{times_.last} - times_.first, 1);
  const WideTime scaled = (WideTime{time} - times_.first) * (cells_ - 3);
  return 1 + static_cast<std::size_t>((scaled + length / 2) / length);
}

std::vector<Time> Axis::round_times(Time step) const {
  const Time offset = is_clock() ? -zone_.clock_at(times_.first).offset * kSecond : 0;
  std::vector<Time> times;
  for (WideTime at = round_down(times_.first, step, offset); at <= WideTime{times_.last} + step;
       at += step) {
    Time time = clamp_time(at);
    if (is_clock() && step > 14 * kDay) {
      const CalendarUnit unit = step > 92 * kDay ? CalendarUnit::year : CalendarUnit::month;
      time = clamp_time(zone_.period_at(time, unit).start);
    }
    if (times_.has(time)) times.push_back(time);
  }
  return times;
}

std::string Axis::format(Time time, std::string_view pattern) const {
  return std::string(FormatPattern(pattern).format(time, zone_));
}

std::string Axis::label(Time time, Time step) const {
  if (!is_clock()) return layout_.text_for_people(layout_.times(std::vector{time}), 0);
  if (step > 92 * kDay) return format(time, "%Y");
  if (step >= kDay) return format(time, step > 14 * kDay ? "%Y-%m" : "%m-%d");
  if (step < kMinute) {
    const std::string fraction =
        written(write_scaled, (time % kSecond + kSecond) % kSecond, kSecond);
    return format(time, "%T") + fraction.substr(1);
  }
  const std::string clock = format(time, "%H:%M");
  return clock == "00:00" ? format(time, "%m-%d") : clock;
}

std::vector<Axis::Mark> Axis::marks() const {
  const WideTime length = WideTime{times_.last} - times_.first;
  for (const Time step : round_steps(is_clock())) {
    if (length / step > static_cast<WideTime>(cells_ / 6)) continue;
    std::vector<Mark> marks;
    for (const Time time : round_times(step)) marks.push_back({cell_of(time), label(time, step)});
    const auto are_crowded = [](const Mark& a, const Mark& b) {
      return b.cell < a.cell + a.label.size() + 3;
    };
    if (std::ranges::adjacent_find(marks, are_crowded) == marks.end()) return marks;
  }
  return {};
}

std::string Axis::caption() const {
  if (!is_clock()) return "";
  // It says what the labels leave out.
  const WideTime days = (WideTime{times_.last} - times_.first) / kDay;
  if (days > 366) return format(times_.first, "%Z");
  return format(times_.first, days > 7 ? "%Y %Z" : "%Y-%m-%d %Z");
}

}  // namespace whilst
