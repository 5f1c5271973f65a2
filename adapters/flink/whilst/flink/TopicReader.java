package whilst.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.streaming.runtime.io.MultipleFuturesAvailabilityHelper;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * A reader of a TopicSource. Its CTI is the least of its partitions'. One that has nothing more to
 * read takes the greatest of any partition, so no reader is ever idle, and a quiet input holds the
 * others back as it does in a server.
 */
@SuppressWarnings("try") // Flink's own `close` may throw any exception.
final class TopicReader implements SourceReader<Tuple2<Integer, byte[]>, KafkaPartitionSplit> {
  private static final long NANOSECONDS_BETWEEN_PROBES = TimeUnit.MILLISECONDS.toNanos(100);

  private final SourceReader<ConsumerRecord<byte[], byte[]>, KafkaPartitionSplit> kafka;
  private final Pacer pacer;
  private final Topic topic;
  private final MessageRouter messages;
  private final BacklogProbe probe;
  /** By their splits' ids. */
  private final Map<String, Partition> partitions = new HashMap<>();
  private final Receiver receiver = new Receiver();
  private final MultipleFuturesAvailabilityHelper availability =
      new MultipleFuturesAvailabilityHelper(2);
  private CompletableFuture<Void> timer = Pacer.after(0);
  private CompletableFuture<List<TopicPartition>> exhausted =
      CompletableFuture.completedFuture(List.of());
  private long ctiOfExhausted;
  private long probedAt = System.nanoTime();
  private boolean hasEnded;

  TopicReader(SourceReader<ConsumerRecord<byte[], byte[]>, KafkaPartitionSplit> kafka, Pacer pacer,
      Topic topic, MessageRouter messages) {
    this.kafka = kafka;
    this.pacer = pacer;
    this.topic = topic;
    this.messages = messages;
    probe = new BacklogProbe(topic);
  }

  @Override
  public InputStatus pollNext(ReaderOutput<Tuple2<Integer, byte[]>> output) throws Exception {
    InputStatus status = hasEnded ? InputStatus.END_OF_INPUT : InputStatus.MORE_AVAILABLE;
    while (status == InputStatus.MORE_AVAILABLE && !messages.isFull()) {
      status = kafka.pollNext(receiver);
    }
    // Nothing may be held from one call to the next, since a checkpoint can come between them.
    long[] ctis = messages.sendTo(output);
    hasEnded = status == InputStatus.END_OF_INPUT;
    if (hasEnded) {
      return pacer.mayEnd() ? status : InputStatus.NOTHING_AVAILABLE;
    }
    partitions.values().forEach(partition -> partition.advance(ctis));
    advanceExhausted();
    pacer.advance(progress(), output);
    pauseThoseAhead();
    return status;
  }

  /** The first answer with a CTI comes after the partitions that it is to have, if any. */
  private Progress progress() {
    LongSummaryStatistics ctis =
        partitions.values().stream().mapToLong(each -> each.lead.cti()).summaryStatistics();
    return new Progress(
        partitions.isEmpty() ? pacer.all().greatest() : ctis.getMin(), ctis.getMax());
  }

  private void advanceExhausted() {
    if (!exhausted.isDone() || System.nanoTime() - probedAt < NANOSECONDS_BETWEEN_PROBES) {
      return;
    }
    List<TopicPartition> found = exhausted.join();
    partitions.values()
        .stream()
        .filter(each -> found.contains(each.id))
        .forEach(each -> each.lead.advance(ctiOfExhausted, 0));

    long now = TimeUnit.MILLISECONDS.toNanos(System.currentTimeMillis());
    ctiOfExhausted = Math.max(pacer.all().greatest(),
        topic.option("quiet").map(quiet -> now - Long.parseLong(quiet)).orElse(Native.ALWAYS));
    Map<TopicPartition, Long> next = new HashMap<>();
    for (Partition partition : partitions.values()) {
      if (partition.isHeldBack() && partition.next == partition.nextAtLastProbe) {
        next.put(partition.id, partition.next);
      }
      partition.nextAtLastProbe = partition.next;
    }
    exhausted = probe.findExhausted(next);
    probedAt = System.nanoTime();
  }

  private void pauseThoseAhead() {
    List<String> pausing = new ArrayList<>();
    List<String> resuming = new ArrayList<>();
    partitions.forEach((split, partition) -> {
      if (partition.isPaused != pacer.isAhead(partition.lead, partitions.size())) {
        partition.isPaused = !partition.isPaused;
        (partition.isPaused ? pausing : resuming).add(split);
      }
    });
    if (!pausing.isEmpty() || !resuming.isEmpty()) {
      kafka.pauseOrResumeSplits(pausing, resuming);
    }
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    if (timer.isDone()) {
      timer = Pacer.after(NANOSECONDS_BETWEEN_PROBES / 2);
    }
    if (hasEnded) {
      return timer;
    }
    availability.resetToUnAvailable();
    availability.anyOf(0, kafka.isAvailable());
    availability.anyOf(1, timer);
    return availability.getAvailableFuture().thenRun(() -> {});
  }

  @Override
  public void addSplits(List<KafkaPartitionSplit> splits) {
    splits.forEach(split -> partitions.put(split.splitId(), new Partition(split)));
    kafka.addSplits(splits);
  }

  @Override
  public void start() {
    kafka.start();
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    pacer.see(event);
  }

  @Override
  public void notifyNoMoreSplits() {
    kafka.notifyNoMoreSplits();
  }

  @Override
  public List<KafkaPartitionSplit> snapshotState(long checkpoint) {
    return kafka.snapshotState(checkpoint);
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    kafka.notifyCheckpointComplete(checkpoint);
  }

  @Override
  public void close() throws Exception {
    messages.close();
    probe.close();
    kafka.close();
  }

  /** Takes messages, and gives no watermarks. */
  private class Receiver implements ReaderOutput<ConsumerRecord<byte[], byte[]>> {
    @Override
    public void collect(ConsumerRecord<byte[], byte[]> message) {
      messages.add(message);
    }

    @Override
    public void collect(ConsumerRecord<byte[], byte[]> message, long timestamp) {
      collect(message);
    }

    @Override
    public SourceOutput<ConsumerRecord<byte[], byte[]>> createOutputForSplit(String split) {
      return partitions.get(split);
    }

    @Override
    public void releaseOutputForSplit(String split) {
      partitions.remove(split);
    }

    @Override
    public void emitWatermark(Watermark watermark) {}

    @Override
    public void markIdle() {}

    @Override
    public void markActive() {}
  }

  private final class Partition extends Receiver {
    final TopicPartition id;
    final Pacer.Lead lead = new Pacer.Lead();
    long next;
    long nextAtLastProbe;
    long unsent;
    boolean hasOwnCti;
    boolean isPaused;

    Partition(KafkaPartitionSplit split) {
      id = split.getTopicPartition();
      next = split.getStartingOffset();
    }

    @Override
    public void collect(ConsumerRecord<byte[], byte[]> message) {
      super.collect(message);
      next = message.offset() + 1;
      ++unsent;
    }

    void advance(long[] ctis) {
      long cti = id.partition() < ctis.length ? ctis[id.partition()] : Native.ALWAYS;
      hasOwnCti |= cti != Native.ALWAYS;
      lead.advance(cti, unsent);
      unsent = 0;
    }

    /** Where only CTIs move time, a partition that sends its own speaks for itself. */
    boolean isHeldBack() {
      return lead.cti() < ctiOfExhausted && !(hasOwnCti && topic.option("manual").isPresent());
    }
  }
}
