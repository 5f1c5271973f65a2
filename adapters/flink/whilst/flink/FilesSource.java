package whilst.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Reads the inputs that have files. Every share is handed out at the start, since one that nobody
 * had would not hold the watermark back.
 */
final class FilesSource implements Source<Tuple2<Integer, byte[]>, FileShare, List<FileShare>> {
  private static final long serialVersionUID = 1L;

  private final Query query;
  private final KeyGroups groups;
  private final long recordsPerSecond;

  FilesSource(Query query, KeyGroups groups, long recordsPerSecond) {
    this.query = query;
    this.groups = groups;
    this.recordsPerSecond = recordsPerSecond;
  }

  List<FileShare> shares() {
    List<FileShare> shares = new ArrayList<>();
    for (Stream input : query.inputs) {
      // A query with one key group may have many readers too.
      int count =
          Math.min(input.mostShares(), Math.max(groups.count(), QueryBuilder.USUAL_KEY_GROUPS));
      for (int number = 0; input.isUsed() && !input.place().isEmpty() && number < count; ++number) {
        shares.add(new FileShare(query.inputs.indexOf(input), number, count, new byte[0]));
      }
    }
    return shares;
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.BOUNDED;
  }

  @Override
  public SourceReader<Tuple2<Integer, byte[]>, FileShare> createReader(
      SourceReaderContext context) {
    return new FilesReader(
        context, query, groups, Math.max(1, recordsPerSecond / context.currentParallelism()));
  }

  @Override
  public SplitEnumerator<FileShare, List<FileShare>> createEnumerator(
      SplitEnumeratorContext<FileShare> context) {
    return restoreEnumerator(context, shares());
  }

  @Override
  public SplitEnumerator<FileShare, List<FileShare>> restoreEnumerator(
      SplitEnumeratorContext<FileShare> context, List<FileShare> waiting) {
    return new ProgressEnumerator<>(context, new Enumerator(context, waiting, shares()));
  }

  @Override
  public SimpleVersionedSerializer<FileShare> getSplitSerializer() {
    return new FileShare.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<List<FileShare>> getEnumeratorCheckpointSerializer() {
    return new FileShare.ListSerializer();
  }

  private record Enumerator(SplitEnumeratorContext<FileShare> context, List<FileShare> waiting,
      List<FileShare> all) implements SplitEnumerator<FileShare, List<FileShare>> {
    @Override
    public void addReader(int subtask) {
      List<String> ids = all.stream().map(FileShare::splitId).toList();
      for (FileShare share : List.copyOf(waiting)) {
        if (Math.floorMod(ids.indexOf(share.splitId()), context.currentParallelism()) == subtask) {
          context.assignSplit(share, subtask);
          waiting.remove(share);
        }
      }
      context.signalNoMoreSplits(subtask);
    }

    @Override
    public void addSplitsBack(List<FileShare> shares, int subtask) {
      waiting.addAll(shares);
    }

    @Override
    public List<FileShare> snapshotState(long checkpoint) {
      return List.copyOf(waiting);
    }

    @Override
    public void start() {}

    @Override
    public void handleSplitRequest(int subtask, String host) {}

    @Override
    public void close() {}
  }
}
