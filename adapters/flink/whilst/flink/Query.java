package whilst.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;

/** A compiled script, to be added to a Flink job by a {@link QueryBuilder}. */
public final class Query implements Serializable {
  private static final long serialVersionUID = 1L;

  final byte[] bytes;
  final Clock clock;
  final ArrayList<Stream> inputs;
  final ArrayList<Stream> outputs;
  private final boolean isDivisible;
  private final String division;
  private final String notices;

  private Query(Description described) {
    bytes = described.bytes;
    clock = described.clock;
    inputs = described.inputs;
    outputs = described.outputs;
    isDivisible = described.isDivisible;
    division = described.division;
    notices = described.notices;
  }

  /**
   * Compiles a script, and infers the columns of its files.
   *
   * @param name for messages. The script's paths are relative to the folder in it
   * @param flags as for whilst_compile, such as "--set", "timeout=30s"
   * @throws WhilstException if the script or a flag is wrong
   */
  public static Query compile(String name, String script, String... flags) {
    Description described = new Description();
    byte[][] encoded =
        Arrays.stream(flags).map(flag -> flag.getBytes(UTF_8)).toArray(byte[][] ::new);
    Native.compile(name.getBytes(UTF_8), script.getBytes(UTF_8), encoded, described);
    return new Query(described);
  }

  /** The fields that the rows of an input must have, in order. */
  public TypeInformation<Row> inputType(String input) {
    return find(inputs, "input", input).rowType();
  }

  /** Whether it can run at a parallelism above 1. */
  public boolean isDivisible() {
    return isDivisible;
  }

  /** By which keys it is divided, or why it cannot be. */
  public String division() {
    return division;
  }

  /** What its user should know. */
  public List<String> notices() {
    return notices.lines().toList();
  }

  public QueryBuilder addTo(StreamExecutionEnvironment environment) {
    return new QueryBuilder(this, environment);
  }

  static Stream find(List<Stream> streams, String kind, String name) {
    return streams.stream()
        .filter(stream -> stream.name().equalsIgnoreCase(name))
        .findAny()
        .orElseThrow(()
                         -> new WhilstException(String.format("no %s `%s`; the script has %s", kind,
                             name, streams.stream().map(Stream::name).toList())));
  }

  private static final class Description implements Native.Describer {
    byte[] bytes;
    Clock clock;
    boolean isDivisible;
    String division;
    String notices;
    final ArrayList<Stream> inputs = new ArrayList<>();
    final ArrayList<Stream> outputs = new ArrayList<>();

    @Override
    public void onQuery(
        byte[] bytes, boolean countsTicks, boolean isDivisible, byte[] division, byte[] notices) {
      this.bytes = bytes;
      this.clock = countsTicks ? Clock.TICKS : Clock.CALENDAR;
      this.isDivisible = isDivisible;
      this.division = Native.text(division);
      this.notices = Native.text(notices);
    }

    @Override
    public void onStream(
        boolean isInput, boolean isUsed, int shape, int mostShares, byte[] types, byte[][] texts) {
      List<String> all = Arrays.stream(texts).map(Native::text).toList();
      List<ColumnType> columnTypes = new ArrayList<>();
      for (byte type : types) {
        columnTypes.add(ColumnType.values()[type]);
      }
      (isInput ? inputs : outputs)
          .add(new Stream(all.get(0), Stream.Shape.values()[shape], isUsed, mostShares, all.get(1),
              all.get(2), texts[3], List.copyOf(all.subList(4, all.size())), columnTypes, clock));
    }
  }
}
