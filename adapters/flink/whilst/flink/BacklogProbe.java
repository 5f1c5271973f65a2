package whilst.flink;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Asks the brokers which partitions have nothing more to be read. Silence does not show that, since
 * a fetch may be slow or a transaction open.
 */
final class BacklogProbe {
  private static final Duration PATIENCE = Duration.ofSeconds(2);

  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  /** Its ends lie past what open transactions have written. */
  private final KafkaConsumer<byte[], byte[]> uncommitted;
  private final KafkaConsumer<byte[], byte[]> committed;
  /** For a partition: an offset, and a later one up to which there is nothing but markers. */
  private final Map<TopicPartition, long[]> passed = new HashMap<>();

  BacklogProbe(Topic topic) {
    uncommitted = consumer(topic, "read_uncommitted");
    committed = consumer(topic, "read_committed");
  }

  private static KafkaConsumer<byte[], byte[]> consumer(Topic topic, String isolation) {
    Properties settings = topic.properties();
    settings.putAll(Map.of("isolation.level", isolation, "auto.offset.reset", "earliest",
        "allow.auto.create.topics", "false", "fetch.max.wait.ms", "10", "max.poll.records", "1",
        "max.partition.fetch.bytes", "65536"));
    return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  /** Those that have nothing from the given offsets on, as of some moment after the call. */
  CompletableFuture<List<TopicPartition>> findExhausted(Map<TopicPartition, Long> next) {
    return CompletableFuture.supplyAsync(() -> {
      try {
        Map<TopicPartition, Long> ends = uncommitted.endOffsets(next.keySet(), PATIENCE);
        return next.keySet()
            .stream()
            .filter(each -> hasNothing(each, next.get(each), ends.get(each)))
            .toList();
      } catch (KafkaException unavailable) {
        return List.of();
      }
    }, thread);
  }

  private boolean hasNothing(TopicPartition partition, long next, long end) {
    long[] known = passed.get(partition);
    long from = known != null && known[0] == next ? known[1] : Math.max(next, 0);
    if (from >= end) {
      return true;
    }
    committed.assign(List.of(partition));
    committed.seek(partition, from);
    if (!committed.poll(Duration.ofMillis(50)).isEmpty()) {
      return false;
    }
    long position = committed.position(partition, PATIENCE);
    passed.put(partition, new long[] {next, position});
    return position >= end;
  }

  void close() throws InterruptedException {
    thread.execute(() -> List.of(uncommitted, committed).forEach(KafkaConsumer::close));
    thread.shutdown();
    thread.awaitTermination(10, TimeUnit.SECONDS);
  }
}
