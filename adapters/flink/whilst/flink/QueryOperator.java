package whilst.flink;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyGroupStatePartitionStreamProvider;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.types.Row;
import org.apache.flink.util.OutputTag;

/**
 * Runs the key groups of one subtask. Their state is Flink's raw keyed state, so Flink hands it to
 * whichever subtask has a group after a failure or a rescale. All that it gives are side outputs.
 */
final class QueryOperator extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<Tuple2<Integer, byte[]>, Void>, Native.ResultTaker {
  static final OutputTag<String> REJECTS = new OutputTag<>("rejects", Types.STRING);

  private static final long serialVersionUID = 1L;
  private static final List<String> REJECT_COUNTERS =
      List.of("numBadRecords", "numLateRecordsDropped", "numLateRecordsAdjusted");
  private static final int MOST_REJECTS_LOGGED = 10;

  private final Query query;
  private final boolean asText;
  private transient long run;
  private transient KeyGroupRange own;
  private transient long[] encoders;
  private transient List<OutputTag<Row>> rowTags;
  private transient List<RowMaker> rowMakers;
  private transient List<Counter> rejects;
  private transient long[] ctis;
  private transient long watermark;

  QueryOperator(Query query, boolean asText) {
    this.query = query;
    this.asText = asText;
  }

  static OutputTag<Row> rowsOf(Stream output) {
    return new OutputTag<>("output " + output.name(), output.rowType());
  }

  static OutputTag<byte[]> textOf(Stream output) {
    return new OutputTag<>(
        "output " + output.name(), PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);
  }

  /** Otherwise Flink would read it as timers. */
  @Override
  protected boolean isUsingCustomRawKeyedState() {
    return true;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws IOException {
    TaskInfo task = getRuntimeContext().getTaskInfo();
    int groups = task.getMaxNumberOfParallelSubtasks();
    own = KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(
        groups, task.getNumberOfParallelSubtasks(), task.getIndexOfThisSubtask());
    run = Native.newRun(query.bytes, groups, own.getStartKeyGroup(), own.getNumberOfKeyGroups());
    for (KeyGroupStatePartitionStreamProvider saved : context.getRawKeyedStateInputs()) {
      GroupsSnapshot.restore(run, saved);
    }
  }

  /** The subtask waits only for a copy to be made. */
  @Override
  public OperatorSnapshotFutures snapshotState(long checkpoint, long timestamp,
      CheckpointOptions options, CheckpointStreamFactory streams) throws Exception {
    OperatorSnapshotFutures parts = super.snapshotState(checkpoint, timestamp, options, streams);
    parts.setKeyedStateRawFuture(new GroupsSnapshot(run, own, streams)
            .toAsyncSnapshotFutureTask(getContainingTask().getCancelables()));
    return parts;
  }

  @Override
  public void open() {
    // It has no timers. Under RocksDB, Flink may want the raw keyed state to save them in.
    timeServiceManager = null;
    rowTags = query.outputs.stream().map(QueryOperator::rowsOf).toList();
    rowMakers = query.outputs.stream().map(RowMaker::new).toList();
    rejects = REJECT_COUNTERS.stream().map(name -> getMetricGroup().counter(name)).toList();
    encoders = new long[query.outputs.size()];
    for (int number = 0; asText && number < encoders.length; ++number) {
      if (Topic.isAt(query.outputs.get(number).place())) {
        encoders[number] = NativeTopics.newEncoder(run, number);
      }
    }
    ctis = new long[query.outputs.size()];
    Arrays.fill(ctis, Native.ALWAYS);
    watermark = Long.MIN_VALUE;
  }

  @Override
  public void processElement(StreamRecord<Tuple2<Integer, byte[]>> parcel) {
    Native.pushParcel(run, parcel.getValue().f1);
    takeResults();
  }

  @Override
  public void processWatermark(Watermark mark) {
    Native.pushCti(run, query.clock.ctiOf(mark.getTimestamp()));
    takeResults();
  }

  /** A run may have results before its first parcel, such as those of VALUES. */
  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    takeResults();
  }

  private void takeResults() {
    Native.takeResults(run, asText, encoders, this);
  }

  @Override
  public void onEvents(int number, long[] starts, long[] ends, byte[] kinds, long[][] values,
      byte[][] nulls, byte[][] texts) {
    Batch events = new Batch(starts, ends, kinds, values, nulls, texts);
    OutputTag<Row> tag = rowTags.get(number);
    RowMaker rows = rowMakers.get(number);
    for (int row = 0; row < starts.length; ++row) {
      output.collect(tag, rows.recordAt(events, row));
    }
  }

  @Override
  public void onText(int number, byte[] lines) {
    output.collect(textOf(query.outputs.get(number)), new StreamRecord<>(lines));
  }

  /** An operator has one watermark for all its outputs. */
  @Override
  public void onCti(int number, long cti) {
    ctis[number] = cti;
    long least = query.clock.watermarkOf(Arrays.stream(ctis).min().orElseThrow());
    if (least > watermark) {
      watermark = least;
      output.emitWatermark(new Watermark(least));
    }
  }

  @Override
  public void onReject(int kind, byte[] line) {
    String reject = Native.text(line).stripTrailing();
    rejects.get(kind).inc();
    // The client prints accumulators when the job ends.
    getRuntimeContext().getLongCounter(REJECT_COUNTERS.get(kind)).add(1);
    if (rejects.get(kind).getCount() <= MOST_REJECTS_LOGGED) {
      LOG.warn("Whilst rejected a record: {}", reject);
    }
    output.collect(REJECTS, new StreamRecord<>(reject));
  }

  @Override
  public void close() throws Exception {
    if (encoders != null) {
      Arrays.stream(encoders).forEach(NativeTopics::freeEncoder);
      encoders = null;
    }
    Native.freeRun(run);
    run = 0;
    super.close();
  }
}
