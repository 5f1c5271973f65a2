package whilst.flink;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.io.InputStatus;

/** A reader of a FilesSource. It reads the share that is furthest behind, whose CTI is its own. */
final class FilesReader implements SourceReader<Tuple2<Integer, byte[]>, FileShare> {
  private static final int MOST_RECORDS_AT_ONCE = 16_384;
  private static final long NANOSECONDS_TO_WAIT = TimeUnit.MILLISECONDS.toNanos(10);

  private static final class Reading {
    final Pacer.Lead lead = new Pacer.Lead();
    FileShare share;
    long router;
    long records;
  }

  private final Query query;
  private final KeyGroups groups;
  private final long recordsPerSecond;
  private final Pacer pacer;
  private final List<Reading> readings = new ArrayList<>();
  private boolean hasAllShares;
  private CompletableFuture<Void> pause = CompletableFuture.completedFuture(null);

  FilesReader(SourceReaderContext context, Query query, KeyGroups groups, long recordsPerSecond) {
    this.query = query;
    this.groups = groups;
    this.recordsPerSecond = recordsPerSecond;
    pacer = new Pacer(context, query.clock);
  }

  @Override
  public void addSplits(List<FileShare> shares) {
    for (FileShare share : shares) {
      Reading reading = new Reading();
      reading.share = share;
      reading.router = Native.newRouter(query.bytes, groups.count());
      readings.add(reading);
      if (share.input() != FileShare.EVERY_INPUT) {
        Native.setShare(reading.router, share.input(), share.number(), share.count());
      }
      if (share.state().length > 0) {
        Native.restoreRouter(reading.router, share.state());
      }
    }
  }

  @Override
  public void notifyNoMoreSplits() {
    hasAllShares = true;
  }

  @Override
  public void start() {}

  @Override
  public void handleSourceEvents(SourceEvent event) {
    pacer.see(event);
  }

  @Override
  public InputStatus pollNext(ReaderOutput<Tuple2<Integer, byte[]>> output) {
    if (!pause.isDone()) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    if (!hasAllShares || readings.isEmpty()) {
      return hasAllShares && pacer.mayEnd() ? InputStatus.END_OF_INPUT
                                            : pauseFor(NANOSECONDS_TO_WAIT);
    }
    Reading behind = Collections.min(readings, Comparator.comparingLong(each -> each.lead.cti()));
    pacer.advance(new Progress(behind.lead.cti(), Native.ALWAYS), output);
    if (pacer.isAhead(behind.lead, readings.size())) {
      return pauseFor(NANOSECONDS_TO_WAIT);
    }
    return pauseFor(TimeUnit.SECONDS.toNanos(read(behind, output)) / recordsPerSecond);
  }

  /** Returns how many records it has sent. */
  private long read(Reading reading, ReaderOutput<Tuple2<Integer, byte[]>> output) {
    long[] progress = Native.read(
        reading.router, (int) Math.min(MOST_RECORDS_AT_ONCE, recordsPerSecond / 10 + 1));
    Native.takeParcels(
        reading.router, (group, parcel) -> output.collect(groups.address(group, parcel)));
    long records = progress[1] - reading.records;
    reading.records = progress[1];
    reading.lead.advance(progress[0], records);
    if (progress[0] == Native.FOREVER) {
      readings.remove(reading);
      Native.freeRouter(reading.router);
    }
    return records;
  }

  private InputStatus pauseFor(long nanoseconds) {
    if (nanoseconds == 0) {
      return InputStatus.MORE_AVAILABLE;
    }
    pause = Pacer.after(nanoseconds);
    return InputStatus.NOTHING_AVAILABLE;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return pause;
  }

  @Override
  public List<FileShare> snapshotState(long checkpoint) {
    return readings.stream().map(each -> each.share.with(Native.saveRouter(each.router))).toList();
  }

  @Override
  public void close() {
    readings.forEach(each -> Native.freeRouter(each.router));
    readings.clear();
  }
}
