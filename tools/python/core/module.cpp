#include <whilst/version.hpp>

#include "tools/python/core/core.hpp"

namespace whilst::python {
namespace {

/// The classes are Python's, in `_errors.py`.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* name, const Error& error) {
    PyErr_SetObject(nb::module_::import_("whilst._errors").attr(name).ptr(),
                    to_str(error.what()).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const QueryError& error) {
    raise("QueryError", error);
  } catch (const RejectError& error) {
    raise("RejectError", error);
  } catch (const RunError& error) {
    raise("RunError", error);
  }
}

sql::Name argument(const std::string& owner, const std::string& text) {
  return {text, Location::of_argument(owner + ':', text)};
}

void add_scripts(nb::module_& module) {
  nb::class_<Script> script(module, "Script");
  script
      .def("__init__",
           [](Script* self, const std::string& name, const std::string& text, bool is_file) {
             new (self) Script{
                 {name, text, is_file ? std::filesystem::path(name).parent_path() : "", is_file}};
           })
      .def("read",
           [](Script& self, const std::string& input, const std::string& place) {
             self.bindings.inputs.push_back({input, argument(input, place)});
           })
      .def("write",
           [](Script& self, const std::string& output, const std::string& place) {
             self.bindings.outputs.push_back({output, argument(output, place)});
           })
      .def("set_option",
           [](Script& self, const std::string& owner, const std::string& name,
              const std::string& value) {
             const Location at = argument(owner, name + '=' + value).at;
             self.bindings.options.push_back({owner, {name, value, at, at}});
           })
      .def(
          "set_parameter",
          [](Script& self, const std::string& name, TypeCode type, nb::handle raw) {
            self.bindings.constants.push_back(
                {argument("params", name), from_raw(raw, Type{type}), true});
          },
          nb::arg(), nb::arg(), nb::arg().none());
  add_user_code(script);
}

}  // namespace

Shared shared(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* own) {
            // At Python's exit, it is left alone.
            if (nb::is_alive()) {
              const nb::gil_scoped_acquire gil;
              own->reset();
            }
            own->release();
            delete own;
          }};
}

}  // namespace whilst::python

// NOLINTNEXTLINE: the macro is nanobind's.
NB_MODULE(_core, module) {
  using namespace whilst::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("VERSION") = WHILST_VERSION;
  add_frames(module);
  add_scripts(module);
  add_runs(module);
  add_live(module);
}
