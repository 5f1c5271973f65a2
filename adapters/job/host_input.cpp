#include "adapters/job/host_input.hpp"

namespace whilst {

void drop_options_of_place(sql::Declaration& declared) {
  if (!declared.place) return;
  for (const char* name : {"format", "encoding", "rows", "delimiter", "header", "skip", "null",
                           "decimal_mark", "time_format", "time_zone", "ctis", "escape_formulas",
                           "date_order", "repeated_hour", "skip_totals"}) {
    declared.settings.remove(name);
  }
  ignore_input_connectors(declared.settings);
  ignore_output_connectors(declared.settings);
}

namespace {

class StandInSource : public HostSource {
 public:
  StandInSource(sql::Declaration declared, const StoredInput& stored, const Source* real)
      : HostSource(std::move(declared), stored.input_options(), stored.time_columns,
                   stored.has_any_column),
        real_(real) {}

  bool reads(const std::string& file) const override {
    return real_ != nullptr && real_->reads(file);
  }

 private:
  const Source* real_;
};

}  // namespace

std::shared_ptr<Source> make_stand_in(sql::Declaration declared, const StoredInput& stored,
                                      const Source* real) {
  declared.columns = stored.schema();
  return std::make_shared<StandInSource>(std::move(declared), stored, real);
}

InputOptions read_host_options(sql::Declaration& declared) {
  const bool is_reloaded = declared.settings.find("reload") != nullptr;
  drop_options_of_place(declared);
  if (!declared.columns) {
    declared.name.at.fail("in a host program an input needs a column list, as in (host STRING)");
  }
  InputOptions options = read_input_options(declared.settings);
  options.time =
      declared.settings
          .choice<TimeKind>("unit", {{"ticks", TimeKind::ticks}, {"ns", TimeKind::calendar}})
          .value_or(TimeKind::any);
  const std::optional<InputShape> shape = read_input_shape(declared.settings);
  if (is_reloaded) {
    options.advance = Advance::clock;
    options.late = Late::adjust;
  } else if (shape == InputShape::table) {
    options.time = TimeKind::timeless;
  }
  options.points = shape == InputShape::point;
  for (const char* name : {"time", "start"}) {
    const Setting* time = declared.settings.find(name);
    if (time != nullptr && !time->is_arrival)
      time->name_at.fail("in a host program, producers give the times, unless it is `arrival()`");
  }
  declared.settings.refuse_unknown("an input of a host program");
  return options;
}

}  // namespace whilst
