#pragma once

#include <variant>
#include <whilst/user_code.hpp>
#include <whilst/user_formats.hpp>
#include <whilst/version.hpp>

namespace whilst {

/// The user code that a script may name. A function, aggregate or format hides a built-in one of
/// the same name.
class Extensions {
 public:
  using Entry =
      std::variant<Processor, Combiner, Reducer, ScalarFunction, Aggregate, FileReader, FileWriter>;

  /// Throws QueryError if there is already one of that kind and name.
  void add(Entry entry);
  /// Adds what a shared library's WHILST_PLUGIN does. The library is never unloaded. Throws
  /// QueryError if it is no plugin, or was built for another version of Whilst.
  void load_plugin(const std::string& path);

  bool empty() const { return entries_.empty(); }
  /// Null if there is none. Names ignore letter case.
  template <class T>
  const T* find(std::string_view name) const {
    for (const Entry* entry : named(name)) {
      if (const T* found = std::get_if<T>(entry)) return found;
    }
    return nullptr;
  }

  template <class T>
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& [name, entry] : entries_) {
      if (std::holds_alternative<T>(entry)) all.push_back(name);
    }
    return all;
  }

 private:
  std::vector<const Entry*> named(std::string_view name) const;

  std::vector<std::pair<std::string, Entry>> entries_;
};

}  // namespace whilst

/// Begins the function through which a plugin adds its code:
///
///     WHILST_PLUGIN(extensions) { extensions.add(whilst::ScalarFunction("twice", …)); }
// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name.
#define WHILST_PLUGIN(extensions)                                                 \
  extern "C" [[gnu::visibility("default")]] const char* whilst_plugin_version() { \
    return WHILST_VERSION;                                                        \
  }                                                                               \
  extern "C" [[gnu::visibility("default")]] void whilst_plugin_add(::whilst::Extensions& extensions)
// NOLINTEND(bugprone-macro-parentheses)
