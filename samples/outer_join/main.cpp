// The left outer join of query.sql, built in C++ and run on a Boost.Asio loop.

#include <boost/asio/io_context.hpp>
#include <chrono>
#include <iostream>
#include <optional>
#include <string>
#include <whilst/whilst.hpp>

namespace {

using namespace std::chrono_literals;

struct Match {
  int left;
  std::optional<int> right;
};
WHILST_ROW(Match, left, right);

void print(const whilst::Interval<Match>& event) {
  const auto seconds = [](whilst::Time time) { return static_cast<double>(time) / 1e9; };
  std::cout << seconds(event.start) << ',' << seconds(event.end) << ',' << event.row.left << ','
            << (event.row.right ? std::to_string(*event.row.right) : "") << '\n';
}

whilst::Query outer_join() {
  whilst::Query query;
  // Events come in order of start, so each one moves its input's CTI.
  const auto left = query.input<int>("left", {.advance = whilst::Advance::increasing});
  const auto right = query.input<int>("right", {.advance = whilst::Advance::increasing});

  const auto joined = whilst::left_outer_join(
      left, right, [](auto l, auto r) { return l == r; },
      [](auto l) { return whilst::row<Match>(l, whilst::null); },
      [](auto l, auto r) { return whilst::row<Match>(l, r); });
  query.output("result", joined, print, {.sorted = true});
  return query;
}

void send_events(whilst::Runtime& runtime) {
  const whilst::Timestamp zero;
  auto left = runtime.producer<int>("left");
  left.interval(zero, zero + 2s, 1);
  left.interval(zero + 1s, zero + 1500ms, 2);
  left.interval(zero + 3s, zero + 4s, 3);
  left.end_input();

  auto right = runtime.producer<int>("right");
  right.interval(zero + 500ms, zero + 1500ms, 1);
  right.interval(zero + 1250ms, zero + 1500ms, 2);
  right.interval(zero + 3500ms, zero + 4500ms, 3);
  right.end_input();
}

}  // namespace

int main() {
  try {
    boost::asio::io_context loop;
    whilst::Runtime runtime(loop, outer_join());
    send_events(runtime);
    std::cout << "start,end,lv,rv\n";
    loop.run();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
