#include "adapters/io/modules.hpp"

#include <dlfcn.h>

namespace whilst {

std::filesystem::path module_path(const char* name) {
  Dl_info own{};
  ::dladdr(name, &own);
  std::error_code unknown;
  for (const char* binary : {own.dli_fname, "/proc/self/exe"}) {
    const std::filesystem::path folder =
        std::filesystem::canonical(binary != nullptr ? binary : "", unknown).parent_path();
    for (const char* place : {".", "lib", "../lib/whilst", "../lib"}) {
      if (!folder.empty() && exists(folder / place / name, unknown)) return folder / place / name;
    }
  }
  return name;
}

}  // namespace whilst
