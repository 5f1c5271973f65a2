#include "adapters/connectors/kafka/library.hpp"

#include <dlfcn.h>

#include <whilst/error.hpp>

#include "adapters/io/modules.hpp"

namespace whilst::kafka {

void* look_for_function(const char* name) {
  // The one that comes with Whilst goes first, since the system's may be too old for a broker.
  static void* const library = ::dlopen(module_path("librdkafka.so.1").c_str(), RTLD_NOW);
  return library == nullptr ? nullptr : ::dlsym(library, name);
}

void* find_function(const char* name) {
  void* found = look_for_function(name);
  if (found == nullptr)
    throw RunError("a topic needs librdkafka 2; install the package librdkafka1");
  return found;
}

const Library& rd() {
  static const Library functions;
  return functions;
}

}  // namespace whilst::kafka
