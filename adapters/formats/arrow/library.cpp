#include "adapters/formats/arrow/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <whilst/error.hpp>
#include <whilst/version.hpp>

#include "adapters/io/modules.hpp"

namespace whilst {
namespace {

const ArrowLibrary& load_arrow_library() {
  const std::filesystem::path path = module_path("libwhilst-parquet.so");
  void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : ::dlsym(module, "whilst_arrow_library");
  if (entry == nullptr) {
    throw RunError(fmt::format(
        "Parquet and Arrow files need Apache's library; {} ({})",
        path.is_absolute()
            ? "beside Whilst's Python package, run pip install 'pyarrow==" WHILST_PYARROW ".*'"
            : "tools/build.sh builds the module for it, and cmake --install build --component "
              "parquet installs that",
        ::dlerror()));  // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread.
  }
  const ArrowLibrary* library =
      reinterpret_cast<decltype(&whilst_arrow_library)>(entry)(WHILST_VERSION);
  if (library == nullptr) throw RunError(path.string() + " is of another version of Whilst");
  return *library;
}

}  // namespace

const ArrowLibrary& arrow_library() {
  static const ArrowLibrary& library = load_arrow_library();
  return library;
}

}  // namespace whilst
