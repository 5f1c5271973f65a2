package whilst.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The ready job: runs a script from its files and topics to folders and topics. */
public final class Job {
  private static final Set<String> SERVED_SCHEMES =
      Set.of("tcp", "tls", "udp", "unix", "http", "https");
  private static final long USUAL_CHECKPOINT_MILLISECONDS = 10_000;

  private Job() {}

  public static void main(String[] commandLine) throws Exception {
    if (List.of(commandLine).contains("--help")) {
      System.out.print(JobArguments.USAGE);
      return;
    }
    StreamExecutionEnvironment environment = StreamExecutionEnvironment.getExecutionEnvironment();
    try {
      JobArguments arguments = new JobArguments(commandLine);
      build(arguments, environment);
      environment.execute("Whilst " + arguments.name);
    } catch (WhilstException error) {
      // Flink's own report buries it in a stack trace.
      say(error.getMessage());
      error.setStackTrace(new StackTraceElement[0]);
      throw error;
    }
  }

  private static void build(JobArguments arguments, StreamExecutionEnvironment environment) {
    Query query =
        Query.compile(arguments.name, arguments.script, arguments.flags.toArray(String[] ::new));
    checkPlaces(query, arguments.rejects);
    query.notices().forEach(Job::say);
    say(query.isDivisible() ? "the key groups get " + query.division()
                            : "it runs at parallelism 1, since " + query.division());
    SingleOutputStreamOperator<Void> results = query.addTo(environment)
                                                   .keyGroups(arguments.keyGroups)
                                                   .recordsPerSecond(arguments.rate)
                                                   .build(true);
    for (Stream output : query.outputs) {
      DataStream<byte[]> text = results.getSideOutput(QueryOperator.textOf(output));
      Optional<Topic> topic = Topic.of(query, false, query.outputs.indexOf(output));
      if (topic.isPresent()) {
        TopicSink.write(text, topic.get(), output.name(), results.getParallelism());
      } else {
        write(text, PartFiles.sink(output.place(), output.format(), output.header()),
            "output " + output.name() + " to " + output.place(), results.getParallelism());
      }
    }
    // Results appear when a checkpoint completes, and a topic may never end.
    boolean hasTopic =
        query.inputs.stream().anyMatch(input -> input.isUsed() && input.place().isEmpty())
        || query.outputs.stream().map(Stream::place).anyMatch(Topic::isAt);
    if (hasTopic && !environment.getCheckpointConfig().isCheckpointingEnabled()) {
      environment.enableCheckpointing(USUAL_CHECKPOINT_MILLISECONDS);
    }
    if (arguments.rejects != null) {
      DataStream<byte[]> lines = results.getSideOutput(QueryOperator.REJECTS)
                                     .map(reject -> (reject + "\n").getBytes(UTF_8))
                                     .setParallelism(results.getParallelism());
      write(lines, PartFiles.sink(arguments.rejects, "jsonl", new byte[0]),
          "rejects to " + arguments.rejects, results.getParallelism());
    }
  }

  private static void checkPlaces(Query query, String rejects) {
    List<String> taken = new ArrayList<>(Collections.singleton(rejects));
    for (Stream output : query.outputs) {
      String place = output.place();
      if (Topic.isAt(place)) {
        continue;
      }
      if (place.isEmpty() || SERVED_SCHEMES.contains(place.split("://")[0])
          || taken.contains(place)) {
        throw new WhilstException(String.format(
            "output `%s` needs a folder of its own, as in -o %1$s=results", output.name()));
      }
      if (!place.contains("://") && Files.isRegularFile(Path.of(place))) {
        throw new WhilstException(String.format(
            "output `%s` is written as a folder, and %s is a file", output.name(), place));
      }
      if (place.endsWith(".gz") || place.endsWith(".zst")) {
        throw new WhilstException(
            String.format("output `%s` cannot be packed here", output.name()));
      }
      taken.add(place);
    }
  }

  /** A sink's state has its folder, so its uid does too: Flink then refuses it for another. */
  private static void write(
      DataStream<byte[]> lines, FileSink<byte[]> sink, String name, int parallelism) {
    lines.sinkTo(sink).name(name).uid("whilst " + name).setParallelism(parallelism);
  }

  private static void say(String line) {
    System.err.println("whilst: " + line);
  }
}
