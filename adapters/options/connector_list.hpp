// The connectors, but for plain files and pipes, which take what none of these claims.
#pragma once

// Each entry names the function, in the connector's own folder, that describes it; and then its
// options for an input and for an output. Where another place stands in for its own, as in a
// replay, those are ignored. Only the program has the second list.
// clang-format off
#define WHILST_CONNECTORS(X) \
  X(follow_connector, "follow", "")

#define WHILST_KAFKA_OPTIONS \
  "tls ca_file certificate_file key_file sasl user password properties_file registry "

#define WHILST_SERVER_CONNECTORS(X)                        \
  X(kafka_connector, WHILST_KAFKA_OPTIONS "group since until gaps signal tombstones", WHILST_KAFKA_OPTIONS "message_key transactional_id") \
  X(rolling_connector, "", "partition_by partition_time roll") \
  X(alertmanager_connector, "", "annotations resend")      \
  X(gauges_connector, "", "")                              \
  X(scrape_connector, "every headers ca_file", "")         \
  X(webhook_connector, "", "queue_limit headers ca_file body routing_key") \
  X(socket_connector, "allow", "queue_limit")             \
  X(reload_connector, "reload", "")
// clang-format on
