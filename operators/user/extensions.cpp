#include <dlfcn.h>
#include <fmt/core.h>

#include <whilst/extensions.hpp>

#include "engine/expr/guard.hpp"

namespace whilst {

namespace {

template <class T>
std::string name_of(const T& entry) {
  if constexpr (requires { entry.name(); }) {
    return entry.name();
  } else {
    return entry.name;
  }
}

void check_version(void* library, const std::string& who) {
  const auto version =
      reinterpret_cast<const char* (*)()>(::dlsym(library, "whilst_plugin_version"));
  if (version == nullptr) throw QueryError(who + " has no WHILST_PLUGIN, so it is not one");
  if (std::string_view(version()) == WHILST_VERSION) return;
  throw QueryError(fmt::format("{} was built for Whilst {}, and this is " WHILST_VERSION
                               "; build it again",
                               who, printable(version())));
}

}  // namespace

void Extensions::add(Entry entry) {
  std::string name = std::visit([](const auto& each) { return name_of(each); }, entry);
  for (const Entry* other : named(name)) {
    if (other->index() == entry.index()) throw QueryError(quote(name) + " has been added already");
  }
  entries_.emplace_back(std::move(name), std::move(entry));
}

std::vector<const Extensions::Entry*> Extensions::named(std::string_view name) const {
  std::vector<const Entry*> found;
  for (const auto& [own_name, entry] : entries_) {
    if (same_name(own_name, name)) found.push_back(&entry);
  }
  return found;
}

void Extensions::load_plugin(const std::string& path) {
  const std::string who = "plugin " + printable(path);
  // A name with no slash would be looked for among the system's libraries.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string cause = ::dlerror();  // NOLINT(concurrency-mt-unsafe): it is for each thread.
    // One for another version may need symbols that this lacks, and its version says more.
    if (void* unresolved = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL))
      check_version(unresolved, who);
    throw QueryError(fmt::format("cannot load {}: {}", who, printable(cause)));
  }
  check_version(library, who);
  const auto add_code =
      reinterpret_cast<void (*)(Extensions&)>(::dlsym(library, "whilst_plugin_add"));
  if (add_code == nullptr) throw QueryError(who + " has no WHILST_PLUGIN, so it is not one");
  guarded<QueryError>(who, [&] { add_code(*this); });
}

}  // namespace whilst
