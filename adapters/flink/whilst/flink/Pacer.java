package whilst.flink;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReaderContext;

/**
 * Gives a reader's watermarks, and keeps it in step with the others through a ProgressEnumerator.
 * What one reads ahead of the rest only waits in the query's state.
 */
final class Pacer {
  private static final long MOST_RECORDS_AHEAD = 2_000_000;
  private static final long NANOSECONDS_BETWEEN_REPORTS = TimeUnit.MILLISECONDS.toNanos(100);

  /** How far one split has come. */
  static final class Lead {
    private record Step(long cti, long records) {}

    private final Deque<Step> steps = new ArrayDeque<>();
    private long cti = Native.ALWAYS;
    private long records;

    long cti() {
      return cti;
    }

    void advance(long newCti, long moreRecords) {
      records += moreRecords;
      if (newCti > cti) {
        cti = newCti;
        steps.add(new Step(cti, records));
      }
    }

    private long recordsPast(long least) {
      while (!steps.isEmpty() && steps.peek().cti() <= least) {
        steps.remove();
      }
      return steps.isEmpty() ? 0 : records - steps.peek().records();
    }
  }

  private final SourceReaderContext context;
  private final Clock clock;
  private Progress all = Progress.NONE;
  private long watermark = Long.MIN_VALUE;
  private long reportedAt = System.nanoTime() - NANOSECONDS_BETWEEN_REPORTS;
  private boolean awaitsAnswer;
  private boolean hasReportedEnd;

  Pacer(SourceReaderContext context, Clock clock) {
    this.context = context;
    this.clock = clock;
  }

  static CompletableFuture<Void> after(long nanoseconds) {
    return new CompletableFuture<Void>().completeOnTimeout(null, nanoseconds, TimeUnit.NANOSECONDS);
  }

  /** As of the last answer. */
  Progress all() {
    return all;
  }

  void see(SourceEvent answer) {
    all = (Progress) answer;
    awaitsAnswer = false;
  }

  /** Whether that one of the reader's splits should wait. */
  boolean isAhead(Lead lead, int splits) {
    return lead.recordsPast(all.least()) > MOST_RECORDS_AHEAD / splits;
  }

  /** Call it often, once all that was read has been sent. */
  void advance(Progress own, WatermarkOutput output) {
    if (own.least() != Native.FOREVER && clock.watermarkOf(own.least()) > watermark) {
      watermark = clock.watermarkOf(own.least());
      output.emitWatermark(new Watermark(watermark));
    }
    if (!awaitsAnswer && System.nanoTime() - reportedAt >= NANOSECONDS_BETWEEN_REPORTS) {
      report(own);
    }
  }

  /** For a reader with nothing left. Flink fails the job if an answer finds it gone. */
  boolean mayEnd() {
    if (!awaitsAnswer && !hasReportedEnd) {
      report(new Progress(Native.FOREVER, Native.ALWAYS));
      hasReportedEnd = true;
    }
    return !awaitsAnswer;
  }

  private void report(Progress own) {
    context.sendSourceEventToCoordinator(own);
    awaitsAnswer = true;
    reportedAt = System.nanoTime();
  }
}
