// Compares what each product took on the web with what it took through resellers.

#include <whilst/whilst.hpp>

namespace {

whilst::Decimal takings(whilst::RowGroup sales) {
  whilst::Decimal total;
  for (const whilst::RowView& sale : sales)
    total += sale.get<whilst::Decimal>("amount") + sale.get<whilst::Decimal>("tax");
  return total;
}

/// In the mode `full` it is given all of one product's rows, and a side may have none.
void compare_sales(std::span<const whilst::RowGroup> sides, whilst::RowEmitter& results) {
  if (sides[0].empty() || sides[1].empty()) return;
  const whilst::Decimal web = takings(sides[0]);
  const whilst::Decimal resellers = takings(sides[1]);
  results.set("web", web);
  results.set("resellers", resellers);
  results.set("web_lead", web - resellers);
  results.emit();
}

}  // namespace

WHILST_PLUGIN(extensions) {
  extensions.add(whilst::Combiner("compare_sales", whilst::CombinerMode::full, compare_sales));
}
