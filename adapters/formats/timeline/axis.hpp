#pragma once

#include "adapters/formats/encoder.hpp"
#include "engine/time/bounds.hpp"

namespace whilst {

/// Lays a stretch of time over the cells of a line, with round times at its marks.
class Axis {
 public:
  /// The layout says how times are written.
  Axis(Span times, std::size_t cells, const RecordLayout& layout);

  /// The boundary between cells that is nearest to a finite time. The first cell is left for
  /// what has always been live, and the last for what never ends.
  std::size_t cell_of(Time time) const;
  std::size_t cells() const { return cells_; }

  struct Mark {
    std::size_t cell;
    std::string label;
  };
  std::vector<Mark> marks() const;
  /// What the labels leave out, such as the date.
  std::string caption() const;

 private:
  bool is_clock() const { return layout_.time_kind == TimeKind::calendar && !layout_.time_unit; }
  std::vector<Time> round_times(Time step) const;
  std::string format(Time time, std::string_view pattern) const;
  std::string label(Time time, Time step) const;

  Span times_;
  std::size_t cells_;
  const RecordLayout& layout_;
  TimeZone zone_;
};

}  // namespace whilst
