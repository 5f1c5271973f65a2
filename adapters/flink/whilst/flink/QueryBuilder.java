package whilst.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connects a query to the streams that feed it. It reads the script's files and topics itself. */
public final class QueryBuilder {
  static final int USUAL_KEY_GROUPS = 24;

  private static final Logger LOG = LoggerFactory.getLogger(QueryBuilder.class);

  private final Query query;
  private final StreamExecutionEnvironment environment;
  private final Map<String, DataStream<Row>> streams = new HashMap<>();
  private String uid = "whilst";
  private int keyGroups = USUAL_KEY_GROUPS;
  private long recordsPerSecond = Long.MAX_VALUE;

  QueryBuilder(Query query, StreamExecutionEnvironment environment) {
    this.query = query;
    this.environment = environment;
  }

  /** Feeds an input that has no file, with rows of its {@link Query#inputType} and watermarks. */
  public QueryBuilder input(String name, DataStream<Row> rows) {
    Stream input = Query.find(query.inputs, "input", name);
    if (!input.place().isEmpty()) {
      throw new WhilstException(
          String.format("input `%s` has a file; to feed it, compile with --feed %1$s", name));
    }
    streams.merge(input.name(), rows, (earlier, more) -> earlier.union(more));
    return this;
  }

  /** The most that it can ever be scaled out to. A savepoint fits only the same number. */
  public QueryBuilder keyGroups(int count) {
    if (count < 1 || count > KeyGroupRangeAssignment.UPPER_BOUND_MAX_PARALLELISM) {
      throw new WhilstException("there can be from 1 to "
          + KeyGroupRangeAssignment.UPPER_BOUND_MAX_PARALLELISM + " key groups");
    }
    keyGroups = count;
    return this;
  }

  /** Reads the files no faster than this. */
  public QueryBuilder recordsPerSecond(long rate) {
    if (rate < 1) {
      throw new WhilstException("the rate must be at least 1 record a second");
    }
    recordsPerSecond = rate;
    return this;
  }

  /** What a savepoint knows it by. Two queries in one job need different ones. */
  public QueryBuilder uid(String name) {
    uid = name;
    return this;
  }

  /** Adds it to the job, at the environment's parallelism if it is divisible. */
  public Results build() {
    return new Results(query, build(false));
  }

  SingleOutputStreamOperator<Void> build(boolean asText) {
    KeyGroups groups = new KeyGroups(query.isDivisible() ? keyGroups : 1);
    int parallelism = query.isDivisible() ? environment.getParallelism() : 1;
    if (parallelism > groups.count()) {
      throw new WhilstException(String.format("a parallelism of %d needs at least as many key "
              + "groups, and there are %d; see --key-groups",
          parallelism, groups.count()));
    }
    if (!query.isDivisible()) {
      LOG.warn("Whilst runs at parallelism 1, since {}", query.division());
    }
    // In batch mode there are no watermarks, and parcels would be sorted by key.
    environment.setRuntimeMode(RuntimeExecutionMode.STREAMING);
    return parcels(groups)
        .keyBy(parcel -> parcel.f0, Types.INT)
        .transform("Whilst", Types.VOID, new QueryOperator(query, asText))
        .uid(uid)
        .setMaxParallelism(groups.count())
        .setParallelism(parallelism);
  }

  private DataStream<Tuple2<Integer, byte[]>> parcels(KeyGroups groups) {
    List<DataStream<Tuple2<Integer, byte[]>>> all = new ArrayList<>();
    for (Stream input : query.inputs) {
      if (input.isUsed() && input.place().isEmpty()) {
        all.add(streams.containsKey(input.name()) ? routed(input, groups) : fetched(input, groups));
      }
    }
    FilesSource files = new FilesSource(query, groups, recordsPerSecond);
    int shares = files.shares().size();
    if (shares > 0 || all.isEmpty()) {
      all.add(environment
              .fromSource(files, WatermarkStrategy.noWatermarks(), "Whilst files", KeyGroups.PARCEL)
              .uid(uid + " files")
              .setParallelism(Math.max(1, Math.min(shares, environment.getParallelism()))));
    }
    return all.stream().reduce((some, more) -> some.union(more)).orElseThrow();
  }

  private DataStream<Tuple2<Integer, byte[]>> fetched(Stream input, KeyGroups groups) {
    int number = query.inputs.indexOf(input);
    Optional<Topic> topic = Topic.of(query, true, number);
    if (topic.isEmpty()) {
      throw new WhilstException(
          String.format("input `%s` has no file, topic or stream; add FROM 'file', or -i %1$s=FILE",
              input.name()));
    }
    TopicSource source = new TopicSource(query, number, groups, topic.get(), uid + "-flink");
    return environment
        .fromSource(source, WatermarkStrategy.noWatermarks(), "Whilst topic " + input.name(),
            KeyGroups.PARCEL)
        .uid(uid + " topic " + input.name());
  }

  private DataStream<Tuple2<Integer, byte[]>> routed(Stream input, KeyGroups groups) {
    DataStream<Row> rows = streams.get(input.name());
    // One subtask must see the whole of a table, to know when it has ended.
    return rows
        .transform("Whilst input " + input.name(), KeyGroups.PARCEL,
            new RouteOperator(query, query.inputs.indexOf(input), groups))
        .uid(uid + " input " + input.name())
        .setParallelism(input.shape() == Stream.Shape.TABLE ? 1 : rows.getParallelism());
  }
}
