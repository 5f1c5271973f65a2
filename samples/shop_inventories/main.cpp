// Finds the fruit that is running low, with the structs that the build writes from inventory.json.

#include <iostream>

#include "inventory.hpp"

using generated::FruitRow;

int main() try {
  whilst::Query query;
  const auto fruit = query.input<FruitRow>("fruit");
  query.output("low", fruit.where([](auto f) { return f.count < 20; }),
               [](const whilst::Point<FruitRow>& low) {
                 std::cout << low.row.shops_name.value_or("") << " is low on "
                           << low.row.name.value_or("") << '\n';
               });

  whilst::Runtime runtime(query);
  auto producer = runtime.producer<FruitRow>("fruit");
  for (const auto& [shop, count] : {std::pair("North", 120), std::pair("Quay", 10)}) {
    FruitRow figs;
    figs.shops_name = shop;
    figs.name = "Fig";
    figs.count = count;
    producer.point(0, figs);
  }
  producer.end_input();
  runtime.drain();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
