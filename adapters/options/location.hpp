#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <whilst/error.hpp>

namespace whilst {

/// Text that a user wrote: a script, or an argument on the command line.
struct SourceText {
  std::string name;
  std::string text;
  /// What the paths in it are relative to.
  std::filesystem::path folder{};
  /// Whether the name is the path of a regular file that has the text.
  bool is_file = false;
  /// If set, these texts stand for the files that it imports, by their paths from its folder.
  std::optional<std::map<std::string, std::string>> imports{};
};

/// A QueryError whose message shows its place.
class LocatedError : public QueryError {
 public:
  explicit LocatedError(const std::string& message, std::string source = "", std::string cause = "")
      : QueryError(message),
        parts_(std::make_shared<const Parts>(std::move(source), std::move(cause))) {}

  /// The name of the text that it points into.
  const std::string& source() const { return parts_->first; }
  /// The message without its place.
  const std::string& cause() const { return parts_->second; }

 private:
  using Parts = std::pair<std::string, std::string>;
  std::shared_ptr<const Parts> parts_;  // So that a copy cannot throw.
};

/// A stretch of a SourceText.
class Location {
 public:
  Location() = default;
  Location(std::shared_ptr<const SourceText> source, std::size_t begin, std::size_t end)
      : source_(std::move(source)), begin_(begin), end_(end) {}

  /// `value`, in the command-line argument `flag value`.
  static Location of_argument(std::string_view flag, std::string_view value);

  std::string_view text() const;
  std::filesystem::path folder() const { return source_ == nullptr ? "" : source_->folder; }

  /// From here to the end of `last`.
  Location to(const Location& last) const { return {source_, begin_, last.end_}; }
  /// "file:line:column", counting characters from 1.
  std::string position() const;

  /// Throws LocatedError with the position, the cause, and the line with a caret.
  [[noreturn]] void fail(std::string_view cause) const;

  /// Runs `action`, and gives this place to any QueryError that has none.
  template <class Action>
  auto blame(Action action) const {
    try {
      return action();
    } catch (const LocatedError&) {
      throw;
    } catch (const QueryError& error) {
      fail(error.what());
    }
  }

 private:
  std::size_t line_begin() const;
  std::string excerpt() const;

  std::shared_ptr<const SourceText> source_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace whilst
