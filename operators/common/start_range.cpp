#include "operators/common/start_range.hpp"

#include "engine/base/wide_time.hpp"
#include "engine/text/wording.hpp"
#include "engine/vector/kernels.hpp"
#include "operators/common/arguments.hpp"

namespace whilst {

StartRange StartRange::movable_by(std::string function, Time length) {
  return {std::move(function), true, clamp_time(WideTime{kAlways} + 1 - std::min<Time>(length, 0)),
          kForever - 1 - std::max<Time>(length, 0)};
}

void StartRange::check(const Batch& batch, Faults& faults) const {
  const kernels::Extent starts = kernels::extent(batch.starts);
  if (starts.least >= least && starts.greatest <= greatest) return;
  for (RowIndex row = 0; row < batch.size(); ++row) {
    const Time start = batch.starts[row];
    if (start >= least && start <= greatest) continue;
    if (start != kAlways) {
      faults.push_back({row, quote(function) + " would move a start past the range of time"});
    } else if (!takes_always) {
      faults.push_back({row, needs_finite_start(function)});
    }
  }
}

Batch without_bad_rows(const Batch& batch, Faults& faults, const OperatorContext& context) {
  if (faults.empty()) return batch;
  const Buffer<RowIndex> good = without_faults(all_rows(batch.size()), faults);
  context.report_faults(batch, faults);
  return batch.gather(good);
}

}  // namespace whilst
