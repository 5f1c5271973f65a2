package whilst.flink;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.kafka.common.TopicPartition;

/** The option `since` or `until`, as the offsets that it stands for when the job first starts. */
record TopicBound(Topic topic, String option) implements OffsetsInitializer {
  /** As in librdkafka. */
  private static final long EARLIEST = -2;
  private static final long LATEST = -1;

  @Override
  public Map<TopicPartition, Long> getPartitionOffsets(
      Collection<TopicPartition> partitions, PartitionOffsetsRetriever brokers) {
    Map<TopicPartition, Long> firsts = brokers.beginningOffsets(partitions);
    Map<TopicPartition, Long> ends = brokers.endOffsets(partitions);
    Map<TopicPartition, Long> found = new HashMap<>(option.equals("since") ? firsts : ends);
    if (topic.option(option).isEmpty() && topic.option("group").isPresent()) {
      found.putAll(brokers.committedOffsets(partitions));
    }
    part("time").ifPresent(time -> {
      Map<TopicPartition, Long> wanted = new HashMap<>();
      partitions.forEach(partition -> wanted.put(partition, time));
      found.putAll(ends);
      brokers.offsetsForTimes(wanted).forEach(
          (partition, first) -> found.put(partition, first.offset()));
    });
    for (TopicPartition partition : partitions) {
      long end = ends.get(partition);
      part("offset")
          .or(() -> part(String.valueOf(partition.partition())))
          .map(offset
              -> offset == EARLIEST  ? firsts.get(partition)
                  : offset == LATEST ? end
                                     : Math.min(offset, end))
          .ifPresent(offset -> found.put(partition, offset));
    }
    return found;
  }

  /** Offsets that have been removed fail the job, unless `gaps` says otherwise. */
  @Override
  @SuppressWarnings("deprecation") // The connector's interface has this type.
  public org.apache.kafka.clients.consumer.OffsetResetStrategy getAutoOffsetResetStrategy() {
    boolean skips = topic.option("gaps").filter("skip" ::equalsIgnoreCase).isPresent();
    return org.apache.kafka.clients.consumer.OffsetResetStrategy.valueOf(
        skips ? "EARLIEST" : "NONE");
  }

  private Optional<Long> part(String name) {
    return topic.option(option + "." + name).map(Long::parseLong);
  }
}
