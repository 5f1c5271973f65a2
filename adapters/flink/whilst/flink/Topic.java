package whilst.flink;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Optional;
import java.util.Properties;

/** Where an input's or an output's topic is, and the options that Flink's connector acts on. */
record Topic(HashMap<String, String> described) implements Serializable {
  private static final String OWN = "whilst.";

  static boolean isAt(String place) {
    return place.toLowerCase(Locale.ROOT).startsWith("kafka://");
  }

  /** It reads the secrets and the files that the options name, on this machine. */
  static Optional<Topic> of(Query query, boolean isInput, int number) {
    byte[][] texts = NativeTopics.describe(query.bytes, isInput, number);
    HashMap<String, String> described = new HashMap<>();
    for (int i = 0; i < texts.length; i += 2) {
      described.put(Native.text(texts[i]), Native.text(texts[i + 1]));
    }
    described.replaceAll((name, value) -> name.endsWith(".location") ? read(value) : value);
    return described.isEmpty() ? Optional.empty() : Optional.of(new Topic(described));
  }

  String name() {
    return described.get(OWN + "topic");
  }

  Optional<String> option(String name) {
    return Optional.ofNullable(described.get(OWN + name));
  }

  /** For Java's clients, which have other names than librdkafka for TLS and SASL. */
  Properties properties() {
    Properties all = new Properties();
    described.forEach((name, value) -> {
      switch (name) {
        case "security.protocol" -> all.put(name, value.toUpperCase(Locale.ROOT));
        case "sasl.mechanisms", "sasl.mechanism" -> all.put("sasl.mechanism", value);
        case "ssl.ca.location" -> putPem(all, "truststore", "certificates", value);
        case "ssl.certificate.location" -> putPem(all, "keystore", "certificate.chain", value);
        case "ssl.key.location" -> putPem(all, "keystore", "key", value);
        case "client.id", "sasl.username", "sasl.password" -> {
        }
        default -> all.put(name, value);
      }
    });
    all.keySet().removeIf(name -> name.toString().startsWith(OWN));
    if (described.containsKey("sasl.password")) {
      String module = "PLAIN".equals(all.get("sasl.mechanism")) ? "plain.Plain" : "scram.Scram";
      all.put("sasl.jaas.config",
          String.format(
              "org.apache.kafka.common.security.%sLoginModule required username=%s password=%s;",
              module, quoted(described.get("sasl.username")),
              quoted(described.get("sasl.password"))));
    }
    return all;
  }

  private static void putPem(Properties all, String store, String part, String text) {
    all.put("ssl." + store + ".type", "PEM");
    all.put("ssl." + store + "." + part, text);
  }

  private static String quoted(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }

  private static String read(String file) {
    try {
      return Files.readString(Path.of(file));
    } catch (IOException error) {
      throw new WhilstException(String.format("cannot read %s: %s", file, error));
    }
  }
}
