#include "engine/state/spilling_sort.hpp"

namespace whilst {

void SpillingSort::add(const Batch& batch) {
  in_memory_.add(batch);
  if (in_memory_.bytes() > most_bytes_) spill();
}

void SpillingSort::spill() {
  const std::size_t bytes = in_memory_.bytes();
  spilled_.add(in_memory_.take_before(kForever), bytes);
}

Time SpillingSort::limit_for(std::size_t rows, Time limit) {
  for (;;) {
    const Time reach = in_memory_.limit_for(rows, limit);
    if (spilled_.earliest() >= reach) return reach;
    BatchBuilder loaded;
    spilled_.take_earliest(loaded);
    in_memory_.add(loaded.share());
  }
}

Batch SpillingSort::held() const {
  if (!has_spilled()) return in_memory_.held();
  BatchBuilder all;
  spilled_.read_all(all);
  if (in_memory_.size() > 0) all.append(in_memory_.held());
  return all.share();
}

}  // namespace whilst
