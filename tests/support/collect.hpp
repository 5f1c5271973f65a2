#pragma once

#include <functional>
#include <vector>
#include <whilst/whilst.hpp>

namespace whilst::test {

/// Runs `stream` over what `feed` sends, to the end of the inputs. The results are sorted.
template <class T>
std::vector<Interval<T>> collect(Query query, const Stream<T>& stream,
                                 const std::function<void(Runtime&)>& feed) {
  std::vector<Interval<T>> results;
  query.output("result", stream, [&](const Interval<T>& event) { results.push_back(event); },
               {.sorted = true});
  Runtime runtime(query);
  feed(runtime);
  runtime.end_inputs();
  runtime.drain();
  return results;
}

}  // namespace whilst::test
