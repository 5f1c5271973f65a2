import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/**
 * Runs one MATCH_RECOGNIZE over one CSV file, by turns in Flink and in the program `whilst`, each
 * on one thread. The arguments are that program and the number of events.
 */
public final class PatternBench {
  private static final int RUNS = 3;
  private static final String QUERY =
      "SELECT failures FROM logins MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts"
      + " MEASURES COUNT(failed.ok) AS failures AFTER MATCH SKIP PAST LAST ROW"
      + " PATTERN (failed{3,} success) WITHIN INTERVAL '100' SECOND(3)"
      + " DEFINE failed AS failed.ok = 0, success AS success.ok = 1)";

  public static void main(String[] args) throws Exception {
    int events = Integer.parseInt(args[1]);
    Path file = Files.createTempFile("logins", ".csv");
    file.toFile().deleteOnExit();
    try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(file))) {
      Random random = new Random(1);
      for (int i = 0; i < events; i++) {
        out.println(i + "," + random.nextInt(10_000) + "," + (random.nextInt(10) < 3 ? 0 : 1));
      }
    }
    double[] flink = new double[RUNS];
    double[] whilst = new double[RUNS];
    for (int run = 0; run < RUNS; run++) {
      long began = System.nanoTime();
      long theirs = inFlink(file);
      long between = System.nanoTime();
      long ours = inWhilst(args[0], file);
      whilst[run] = events * 1e3 / (System.nanoTime() - between);
      flink[run] = events * 1e3 / (between - began);
      if (ours != theirs) {
        throw new IllegalStateException("the results differ: " + ours + " and " + theirs);
      }
    }
    Arrays.sort(flink);
    Arrays.sort(whilst);
    System.out.printf("pattern: Flink %.2f M events/s, Whilst %.2f, ratio %.1f%n", flink[RUNS / 2],
        whilst[RUNS / 2], whilst[RUNS / 2] / flink[RUNS / 2]);
  }

  /** Each returns the sum of the matches' failures. */
  private static long inFlink(Path file) throws Exception {
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    tables.getConfig().set("parallelism.default", "1").set("pipeline.object-reuse", "true");
    tables.executeSql(
        "CREATE TABLE logins (ms BIGINT, who BIGINT, ok INT, ts AS TO_TIMESTAMP_LTZ(ms, 3),"
        + " WATERMARK FOR ts AS ts - INTERVAL '0.001' SECOND)"
        + " WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '" + file.toUri() + "')");
    long sum = 0;
    try (CloseableIterator<Row> rows = tables.executeSql(QUERY).collect()) {
      while (rows.hasNext()) {
        sum += rows.next().<Long>getFieldAs(0);
      }
    }
    return sum;
  }

  private static long inWhilst(String program, Path file) throws Exception {
    String script = "CREATE INPUT logins (ts TIMESTAMP, who INT, ok INT)"
        + " WITH (header = false, unit = 'ms', delay = 0);"
        + QUERY.replace("INTERVAL '100' SECOND(3)", "100s");
    Process process = new ProcessBuilder(
        program, "run", "--threads", "1", "--format", "csv", "-i", "logins=" + file, "-q", script)
                          .redirectError(ProcessBuilder.Redirect.INHERIT)
                          .start();
    return process.inputReader()
        .lines()
        .skip(1)
        .mapToLong(line -> Long.parseLong(line.substring(line.lastIndexOf(',') + 1)))
        .sum();
  }
}
