import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import whilst.flink.Query;
import whilst.flink.Results;

/** Prints what comes of a few rows, and of watermarks at the very edge of being late. */
public final class RowsJob {
  private static final String SCRIPT =
      "CREATE INPUT e (k STRING, b BOOL, x DOUBLE, t TIMESTAMP, d DURATION, j JSON,"
      + " m DECIMAL(6, 2)) WITH (shape = 'edge');"
      + "CREATE INPUT names (k STRING, name STRING) WITH (shape = 'table');"
      + "CREATE OUTPUT named WITH (shape = 'edge') AS SELECT * FROM e LEFT JOIN names USING (k)";

  private RowsJob() {}

  private static Row event(
      String edge, long startMicroseconds, Long endMicroseconds, String key, String json) {
    return Row.of(edge, at(startMicroseconds), endMicroseconds == null ? null : at(endMicroseconds),
        key, true, 0.5, at(-1), 7L, json, new BigDecimal("1.5"));
  }

  private static Instant at(long microseconds) {
    return Instant.EPOCH.plusNanos(1000 * microseconds);
  }

  /** A watermark of 9 ms follows the second row. */
  private static final class AfterTwo implements WatermarkGenerator<Row> {
    private int rows;

    @Override
    public void onEvent(Row row, long timestamp, WatermarkOutput output) {
      if (++rows == 2) {
        output.emitWatermark(new Watermark(9));
      }
    }

    @Override
    public void onPeriodicEmit(WatermarkOutput output) {}
  }

  private static final class Note<T> extends ProcessFunction<T, Void> {
    private static final long serialVersionUID = 1L;

    private final ListAccumulator<String> lines = new ListAccumulator<>();
    private final String name;

    Note(String name) {
      this.name = name;
    }

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator(name, lines);
    }

    @Override
    public void processElement(T value, Context context, Collector<Void> out) {
      boolean isBehind = context.timestamp() != null
          && context.timestamp() <= context.timerService().currentWatermark();
      lines.add(value + " at " + context.timestamp() + (isBehind ? ", behind the watermark" : ""));
    }
  }

  /** Notes each watermark. */
  private static final class Watermarks
      extends AbstractStreamOperator<Void> implements OneInputStreamOperator<Row, Void> {
    private static final long serialVersionUID = 1L;

    private final ListAccumulator<String> lines = new ListAccumulator<>();

    @Override
    public void open() {
      getRuntimeContext().addAccumulator("watermarks", lines);
    }

    @Override
    public void processElement(StreamRecord<Row> row) {}

    @Override
    public void processWatermark(org.apache.flink.streaming.api.watermark.Watermark mark) {
      lines.add("watermark " + mark.getTimestamp());
    }
  }

  private static DataStream<Row> rows(
      StreamExecutionEnvironment environment, Query query, String input, Row... rows) {
    return environment.fromData(List.of(rows), query.inputType(input))
        .setParallelism(1)
        .assignTimestampsAndWatermarks(
            WatermarkStrategy.<Row>forGenerator(context -> new AfterTwo())
                .withTimestampAssigner((row, old) -> 0))
        .setParallelism(1);
  }

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment environment = StreamExecutionEnvironment.getExecutionEnvironment();
    Query query = Query.compile("rows.sql", SCRIPT);
    DataStream<Row> events =
        rows(environment, query, "e", event("start", 1000, null, "\uD83D\uDE00", "[1, 2]"),
            event(null, 2000, 12_000L, "a", null), event(null, 10_000, 11_000L, "bad", "{"),
            event("end", 1000, 20_000L, "\uD83D\uDE00", "[1, 2]"));
    Results results = query.addTo(environment)
                          .input("e", events)
                          .input("names", rows(environment, query, "names", Row.of("a", "first")))
                          .build();
    results.output("named").process(new Note<>("rows"));
    results.rejects().process(new Note<>("rejects"));

    Query alone = Query.compile("alone.sql",
        "CREATE INPUT e (k STRING) WITH (shape = 'point'); SELECT count(*) AS n FROM e");
    DataStream<Row> points = rows(environment, alone, "e", Row.of(at(1), "a"), Row.of(at(2), "b"),
        Row.of(at(9999), "late"), Row.of(at(10_000), "on time"));
    Results counts = alone.addTo(environment).uid("alone").input("e", points).build();
    counts.output("result").process(new Note<>("counts"));
    counts.rejects().process(new Note<>("late"));
    counts.output("result").transform("watermarks", Types.VOID, new Watermarks()).setParallelism(1);

    Query dated = Query.compile("dated.sql",
        "CREATE INPUT e (due TIMESTAMP) WITH (shape = 'table');"
            + "SELECT due, due > TIMESTAMP '2200-01-01' AS is_far FROM e");
    RowKind kind = arguments.length == 0 ? RowKind.INSERT : RowKind.valueOf(arguments[0]);
    DataStream<Row> dates =
        rows(environment, dated, "e", Row.ofKind(kind, Instant.parse("9999-12-31T23:59:59Z")));
    Results dues = dated.addTo(environment).uid("dated").input("e", dates).build();
    dues.output("result").process(new Note<>("dues"));

    JobExecutionResult done = environment.execute();
    PrintStream out = new PrintStream(System.out, true, UTF_8);
    for (String name : List.of("rows", "rejects", "counts", "late", "watermarks", "dues")) {
      done.<List<String>>getAccumulatorResult(name).stream().sorted().forEach(
          line -> out.println("seen " + line));
    }
  }
}
