// Only a connector can speak these, since it holds the secrets. It is given JSON Lines, and so is
// any other place.

#include "adapters/formats/format.hpp"
#include "adapters/formats/json/json_encoders.hpp"

namespace whilst {

Format alertmanager_format() {
  return {
      .name = "alertmanager", .write = writing_with(make_jsonl_encoder), .is_for_connector = true};
}

Format slack_format() {
  return {.name = "slack", .write = writing_with(make_jsonl_encoder), .is_for_connector = true};
}

Format pagerduty_format() {
  return {.name = "pagerduty", .write = writing_with(make_jsonl_encoder), .is_for_connector = true};
}

}  // namespace whilst
