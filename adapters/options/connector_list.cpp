#include "adapters/options/connector_list.hpp"

#include <sstream>

#include "adapters/options/settings.hpp"

namespace whilst {
namespace {

void ignore_options(Settings& settings, const char* names) {
  std::istringstream words(names);
  for (std::string name; words >> name;) settings.find(name);
}

}  // namespace

#define WHILST_INPUT_OPTIONS(describe, of_input, of_output) of_input " "
#define WHILST_OUTPUT_OPTIONS(describe, of_input, of_output) of_output " "

void ignore_input_connectors(Settings& settings) {
  ignore_options(settings, WHILST_CONNECTORS(WHILST_INPUT_OPTIONS)
                               WHILST_SERVER_CONNECTORS(WHILST_INPUT_OPTIONS));
}

void ignore_output_connectors(Settings& settings) {
  ignore_options(settings, WHILST_CONNECTORS(WHILST_OUTPUT_OPTIONS)
                               WHILST_SERVER_CONNECTORS(WHILST_OUTPUT_OPTIONS));
}

}  // namespace whilst
