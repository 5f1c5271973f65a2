#include "adapters/connectors/file/cut_tail.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/unordered/unordered_flat_map.hpp>

namespace whilst {
namespace {

/// With its end, if it has one.
std::string_view first_line(std::string_view text) {
  return text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
}

/// The lines of a text, each of which can be taken once. That is quick if it is in about their
/// order.
class LinesLeft {
 public:
  explicit LinesLeft(std::string_view text) : unread_(text) {}

  /// A line that a crash has cut short is there if one begins with it.
  bool take(std::string_view wanted) {
    if (const auto found = passed_.find(wanted); found != passed_.end()) {
      if (--found->second == 0) passed_.erase(found);
      return true;
    }
    while (!unread_.empty()) {
      const std::string_view line = first_line(unread_);
      unread_.remove_prefix(line.size());
      if (line.starts_with(wanted)) return true;
      ++passed_[line];
    }
    return std::ranges::any_of(passed_,
                               [&](const auto& each) { return each.first.starts_with(wanted); });
  }

 private:
  std::string_view unread_;
  boost::unordered_flat_map<std::string_view, std::size_t, std::hash<std::string_view>> passed_;
};

/// From the first line of `cut` that `rewritten` lacks. Results of one moment may come in another
/// order.
std::string_view not_rewritten(std::string_view cut, std::string_view rewritten) {
  if (rewritten.starts_with(cut)) return {};
  LinesLeft lines(rewritten);
  while (!cut.empty() && lines.take(first_line(cut))) cut.remove_prefix(first_line(cut).size());
  return cut;
}

std::string unused_name_beside(const std::string& file) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}.cut-{}", file, number);
    if (!std::filesystem::exists(name)) return name;
  }
}

}  // namespace

CutTail::CutTail(store::Disk& disk, std::string path, std::uint64_t size)
    : disk_(disk), path_(std::move(path)), size_(size), tail_(store::read_part(path_, size)) {
  if (tail_.empty()) return;
  aside_ = unused_name_beside(path_);
  put_aside({}, O_CREAT | O_EXCL);
  std::filesystem::permissions(aside_, std::filesystem::status(path_).permissions());
  put_aside(tail_, 0);
  store::File(disk_, std::filesystem::path(aside_).parent_path(), O_RDONLY).sync();
  store::File(disk_, path_, O_WRONLY).truncate(size_);
}

void CutTail::put_aside(std::string_view text, int flags) const {
  store::File file(disk_, aside_, O_WRONLY | flags);
  file.write(text);
  file.truncate(text.size());
  file.sync();
}

std::optional<std::string> CutTail::keep_what_is_missing() const {
  if (aside_.empty()) return std::nullopt;
  const std::string_view missing = not_rewritten(tail_, store::read_part(path_, size_));
  if (missing.empty()) {
    std::filesystem::remove(aside_);
    return std::nullopt;
  }
  put_aside(missing, 0);
  return fmt::format(
      "{}: it ended in {} that the log has no cause for, which {} now holds; any whose records are "
      "read or sent again are written again",
      printable(path_), count_of(missing.size(), "byte"), printable(aside_));
}

}  // namespace whilst
