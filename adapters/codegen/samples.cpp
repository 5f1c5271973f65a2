#include <fmt/core.h>

#include <algorithm>

#include "adapters/codegen/codegen.hpp"
#include "adapters/formats/json/json_fault.hpp"
#include "adapters/formats/json/json_rows.hpp"
#include "adapters/io/input_file.hpp"
#include "engine/text/wording.hpp"

namespace whilst::codegen {
namespace {

class SampleReader {
 public:
  explicit SampleReader(const std::string& place)
      : place_(place), file_(place), cells_(settings_) {}

  void add_to(Outline& documents) {
    const JsonLayout layout;
    PathValues values(layout);
    JsonRows rows(layout, values);
    TextBuffer& buffer = file_.buffer();
    const std::string_view text = read_all();
    std::int64_t lines_ahead = 0;
    try {
      for (std::string canonical; const auto row = rows.next(buffer);) {
        if (const std::string_view problem = canonicalize_json(*row, canonical); !problem.empty()) {
          lines_ahead = lines_before_json_fault(*row) - std::ranges::count(*row, '\n');
          throw RunError(fmt::format("the value here {}", problem));
        }
        add(canonical, documents);
      }
    } catch (const RunError& error) {
      throw RunError(fmt::format(
          "{}:{}: {}", printable(file_.name()),
          std::count(text.data(), buffer.unread().data(), '\n') + 1 + lines_ahead, error.what()));
    }
  }

 private:
  std::string_view read_all() {
    constexpr std::size_t kLargest = std::size_t{256} << 20U;
    file_.read_to_end(kLargest);
    if (file_.buffer().unread().starts_with(kByteOrderMark))
      file_.buffer().consume(kByteOrderMark.size());
    return file_.buffer().unread();
  }

  void add(std::string_view json, Outline& outline) {
    if (json.starts_with('{')) {
      if (!std::exchange(outline.has_objects, true)) outline.sample = place_;
      for (JsonItems items(json); items.next();) {
        const auto [member, is_new] = outline.members.try_emplace(json_unquoted(items.key()));
        if (is_new) outline.keys.push_back(member->first);
        add(items.value(), member->second);
      }
    } else if (json.starts_with('[')) {
      if (!outline.elements) outline.elements = std::make_unique<Outline>();
      for (JsonItems items(json); items.next();) add(items.value(), *outline.elements);
    } else if (json != "null") {
      std::string storage;
      outline.has_scalars = true;
      outline.scalars.see(cell_of_json(json, storage), 0, cells_);
    }
  }

  std::string place_;
  InputFile file_;
  Settings settings_;
  CellReader cells_;
};

}  // namespace

Outline read_samples(std::span<const std::string> files) {
  Outline documents;
  for (const std::string& file : files) SampleReader(file).add_to(documents);
  return documents;
}

}  // namespace whilst::codegen
