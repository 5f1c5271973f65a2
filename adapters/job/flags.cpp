#include "adapters/job/flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// A name has no slash, so ./a=b.csv is a place.
Bindings::Place read_place(std::string_view flag, const std::string& argument) {
  const Location at = Location::of_argument(flag, argument);
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || argument.find('/') < equals) return {"", {argument, at}};
  return {argument.substr(0, equals), {argument.substr(equals + 1), at}};
}

Bindings::Place read_input_flag(const std::string& argument) {
  Bindings::Place input = read_place("-i", argument);
  if (input.name.empty()) {
    const std::string stem = std::filesystem::path(input.place.text).stem().string();
    input.place.at.fail(
        fmt::format("an input needs the name that the query knows it by, as in -i {}={}",
                    printable(stem == "-" ? "events" : stem), printable(input.place.text)));
  }
  return input;
}

Bindings::Option read_option_flag(const std::string& argument) {
  const Location at = Location::of_argument("--with", argument);
  const std::size_t equals = argument.find('=');
  const std::size_t dot = argument.rfind('.', equals);
  if (equals == std::string::npos || dot == std::string::npos)
    at.fail("expected NAME.OPTION=VALUE, as in --with events.delay=30s");
  std::string value = argument.substr(equals + 1);
  // As it would be written in a script.
  if (value.size() >= 2 && value.starts_with('\'') && value.ends_with('\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return {argument.substr(0, dot), {argument.substr(dot + 1, equals - dot - 1), value, at, at}};
}

sql::Override read_constant_flag(const std::string& argument) {
  const Location at = Location::of_argument("--set", argument);
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos) at.fail("expected NAME=VALUE, as in --set timeout=30s");
  const std::size_t first = argument.starts_with('@') ? 1 : 0;
  return {{argument.substr(first, equals - first), at}, argument.substr(equals + 1)};
}

Setting read_output_flag(const std::string& flag, const std::string& value) {
  const Location at = Location::of_argument(flag, value);
  std::string name = flag.substr(2);
  std::ranges::replace(name, '-', '_');
  return {name, value, at, at};
}

}  // namespace

void add_flag(Bindings& bindings, const std::string& flag, const std::string& value) {
  if (flag == "-i" || flag == "--input") {
    bindings.inputs.push_back(read_input_flag(value));
  } else if (flag == "-o" || flag == "--output") {
    bindings.outputs.push_back(read_place("-o", value));
  } else if (flag == "--with") {
    bindings.options.push_back(read_option_flag(value));
  } else if (flag == "--set") {
    bindings.constants.push_back(read_constant_flag(value));
  } else if (flag == "--format" || flag == "--shape" || flag == "--time-format" ||
             flag == "--sorted") {
    bindings.for_every_output.push_back(read_output_flag(flag, value));
  } else {
    throw QueryError(fmt::format("there is no flag {} here", quote(flag)));
  }
}

}  // namespace whilst
