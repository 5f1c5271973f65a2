#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "adapters/formats/format.hpp"
#include "adapters/formats/timeline/chart.hpp"

namespace whilst {
namespace {

std::size_t read_width(Settings& settings, bool is_terminal) {
  if (const std::optional<std::size_t> width = settings.count("width")) {
    if (*width >= Chart::kLeastWidth && *width <= Chart::kMostWidth) return *width;
    settings.find("width")->value_at.fail(
        fmt::format("`width` must be from {} to {}", Chart::kLeastWidth, Chart::kMostWidth));
  }
  winsize size{};
  if (is_terminal) ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_col == 0
             ? 80
             : std::clamp<std::size_t>(size.ws_col, Chart::kLeastWidth, Chart::kMostWidth);
}

class TimelineWriter : public FormatWriter {
 public:
  explicit TimelineWriter(const Context& context)
      : name_(context.name.text),
        chart_(std::make_shared<Chart>(read_width(context.settings, context.is_terminal))) {}

  std::unique_ptr<Encoder> make_encoder(const RecordLayout& layout) override {
    return make_timeline_encoder(name_, layout, chart_);
  }
  void share_place_with(const FormatWriter& first) override {
    chart_ = dynamic_cast<const TimelineWriter&>(first).chart_;
  }

 private:
  std::string name_;
  std::shared_ptr<Chart> chart_;
};

}  // namespace

Format timeline_format() {
  return {.name = "timeline", .write = [](const FormatWriter::Context& context) {
            return std::make_unique<TimelineWriter>(context);
          }};
}

}  // namespace whilst
