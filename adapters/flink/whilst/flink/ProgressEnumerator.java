package whilst.flink;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;

/** Adds to an enumerator: it answers each reader's Progress with that of them all. */
final class ProgressEnumerator<S extends SourceSplit, C> implements SplitEnumerator<S, C> {
  private final SplitEnumeratorContext<S> context;
  private final SplitEnumerator<S, C> splits;
  private final long[] least;
  private long greatest = Native.ALWAYS;

  ProgressEnumerator(SplitEnumeratorContext<S> context, SplitEnumerator<S, C> splits) {
    this.context = context;
    this.splits = splits;
    least = new long[context.currentParallelism()];
    Arrays.fill(least, Native.ALWAYS);
  }

  @Override
  public void handleSourceEvent(int subtask, SourceEvent event) {
    Progress own = (Progress) event;
    least[subtask] = own.least();
    greatest = Math.max(greatest, own.greatest());
    // After a restore, a reader that had finished is not started again.
    long all = context.registeredReaders()
                   .keySet()
                   .stream()
                   .mapToLong(each -> least[each])
                   .min()
                   .orElseThrow();
    context.sendEventToSourceReader(subtask, new Progress(all, greatest));
  }

  @Override
  public void start() {
    splits.start();
  }

  @Override
  public void addReader(int subtask) {
    least[subtask] = Native.ALWAYS;
    splits.addReader(subtask);
  }

  @Override
  public void handleSplitRequest(int subtask, String host) {
    splits.handleSplitRequest(subtask, host);
  }

  @Override
  public void addSplitsBack(List<S> returned, int subtask) {
    splits.addSplitsBack(returned, subtask);
  }

  @Override
  public C snapshotState(long checkpoint) throws Exception {
    return splits.snapshotState(checkpoint);
  }

  @Override
  public void close() throws IOException {
    splits.close();
  }
}
