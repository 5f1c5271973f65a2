// The one file of the program that includes CLI11, which is slow to compile.

#include "tools/whilst/command_line.hpp"

#include <CLI/CLI.hpp>
#include <whilst/error.hpp>
#include <whilst/runtime.hpp>
#include <whilst/version.hpp>

#include "engine/text/wording.hpp"

namespace whilst::cli {
namespace {

constexpr const char* kExample = R"(Example:
  whilst run -q 'SELECT l.v AS lv, r.v AS rv FROM l LEFT JOIN r ON l.v = r.v' \
    -i l=l.csv -i r=r.jsonl
)";

constexpr const char* kOptionsHelp =
    R"(A PLACE is a file, a glob in quotes, a folder of Parquet files, kafka://HOST:PORT/TOPIC, or -
for standard input or output. Text files that end in .gz or .zst are unpacked, or packed.

Options of an input, for --with:
  time, or start and end   its time columns, or expressions (default: start and end, else
                           time, timestamp, ts or @timestamp; with none it is a table)
  duration                 a column that gives the length, in place of end
  unit                     d, h, m, s, ms, us or ns since 1970, or ticks
  time_format, time_zone   a pattern such as %d/%m/%Y; a zone such as Asia/Tokyo
  shape                    interval, point, edge or table
  delay                    how late events may be, as in 0, 500 or 30s; results then
                           come as the input is read, in constant memory
  advance                  manual, increasing or strict
  late                     fail, drop, adjust or admit
  on_error                 fail or skip
  empty                    point or drop, where end = start
  format                   jsonl, json, csv, tsv, lines, parquet or arrow (default: by extension)
  rows                     where JSON has its rows, as in $.items[*]
  date_order               dmy or mdy, where no date settles it
  repeated_hour            first or second, where the order of the records does not tell
  since, until             which part of a topic: a time, an offset, or an age such as 2h
  tombstones               skip, or keep as records of nulls
  registry                 a topic's schema registry, with format=avro
  tls, sasl, user, password, ca_file, certificate_file, key_file    for the brokers
  encoding, delimiter, header, skip, skip_totals, null, decimal_mark, escape_formulas

Options of an output (a plain query is the output `result`):
  format, shape, time_format, time_zone, sorted, ctis, delimiter, header, escape_formulas,
  width (of a timeline), message_key (of a topic), and partition_by and partition_time (of a
  folder of Parquet files)

Exit status: 0 done, 1 the data or the run failed, 2 the command or script is wrong.
)";

constexpr const char* kServeHelp =
    R"help(A PLACE is a file, -, or an address to listen at: tcp://127.0.0.1:7001, tls://…, udp://…
(inputs only) or unix:///path. It may be a topic, kafka://HOST:PORT/TOPIC, and an output may
be a webhook: http://… or https://….
Senders write JSON Lines, and {"$sync":N} is answered {"$ack":N}.

Options of an input, for --with, beside those in `whilst run --help`:
  time=arrival()           stamp each record on receipt
  delay                    how late events may be; their own times then move the CTI
  idle                     after so long with no events, the clock moves it
  advance                  manual (by {"$cti":TIME}), increasing, strict or clock
  progress                 shared, or per_producer for a CTI of each connection's own
  reload                   how often to see whether a file has changed
  follow                   true reads a file as it grows, and across its rotation
  allow                    the networks that senders may come from
  group, gaps              a topic's consumer group; skip goes on past removed offsets
  format                   also prometheus, otlp, influx, syslog, nginx, logfmt or journald
  every                    how often to scrape an http:// place (default: 15s)

Options of an output:
  format                   also alertmanager, slack, pagerduty, or prometheus for gauges
  key, keep_firing         the columns that tell alerts apart; the gaps to bridge
  annotations, resend      for Alertmanager
  body                     what a webhook posts, as in json_object('text', host)
  roll                     how long results wait to share a Parquet file (default: 5m)
  queue_limit              how far a subscriber or a webhook may fall behind (default: 64M)
  headers, ca_file         for a webhook, as in Authorization=NAME_OF_A_VARIABLE

Routes on --http: POST /inputs/NAME and /reload, and GET /outputs/NAME, /views/NAME, /why,
/status, /metrics and /healthz. GET / is a page that shows the server as it runs.
It takes up a changed script on SIGHUP, and stops on SIGINT or SIGTERM.

Example:
  whilst serve -q 'CREATE INPUT cpu (host STRING, load DOUBLE) WITH (time = arrival());
    SELECT * FROM cpu WHERE load > 0.9' -i cpu=tcp://127.0.0.1:7001 --http 8080
)help";

constexpr const char* kWhyHelp =
    R"(For a row that is there, it shows the steps that made it, down to each record's file:line.
For one that is not, it shows where the candidates stopped. It runs the query, and writes no output.

Example:
  whilst why alerts.sql --at 2026-01-01T10:07:00Z --where "host = 'web-1'"
)";

constexpr const char* kTestHelp =
    R"(It opens no socket, and writes none of a script's outputs. A file looks like this:
  import alerts.sql

  test a silent host raises an alert
  given beats
    time              | host
    0s..20s every 10s | web-1
  until 2m
  expect alerts
    start | end | host
    50s   |     | web-1
Exit status: 0 all have passed, 1 some have failed, 2 a file or its script is wrong.
)";

void add_repeated(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                  const std::string& form, const std::string& help) {
  command.add_option(flag, values, help)->option_text(form)->allow_extra_args(false);
}

void add_binding_options(CLI::App& command, CommandLine& line) {
  add_repeated(command, "-i,--input", line.inputs, "NAME=PLACE", "Read an input from there");
  add_repeated(command, "--with", line.options, "NAME.OPTION=VALUE",
               "An option of an input or output");
  add_repeated(command, "--set", line.constants, "NAME=VALUE", "Replace the value of a DECLARE");
  add_repeated(command, "--plugin", line.plugins, "LIBRARY",
               "Load user-defined operators and functions");
  command.allow_extras();
}

void add_query_options(CLI::App& command, CommandLine& line) {
  command.add_option("script", line.script_file, "A file of SQL")->option_text(" ");
  command.add_option("-q,--query", line.query, "SQL, in place of a script")->option_text("SQL");
  add_binding_options(command, line);
}

void add_plan_options(CLI::App& command, CommandLine& line) {
  add_query_options(command, line);
  command.add_flag("--no-optimize", line.no_optimize, "Run the plan as it was written");
}

void add_for_every_output(CLI::App& command, CommandLine& line, const std::string& flag,
                          const char* form, const char* help) {
  const auto take = [&line, flag](const std::string& value) {
    line.for_every_output.emplace_back(flag, value);
  };
  command.add_option_function<std::string>(flag, take, help)->option_text(form);
}

void add_run_options(CLI::App& run, CommandLine& line) {
  add_repeated(run, "-o,--output", line.outputs, "[NAME=]PLACE", "Write an output there");
  add_for_every_output(run, line, "--format", "FORMAT",
                       "jsonl, csv, tsv, parquet, arrow or table; for run, json or timeline");
  add_for_every_output(run, line, "--shape", "SHAPE", "interval, edge or point");
  add_for_every_output(run, line, "--time-format", "UNIT", "iso, s, ms, us or ns");
  run.add_flag_callback(
      "--sorted", [&line] { line.for_every_output.emplace_back("--sorted", "true"); },
      "Order by start, end, then the columns");
  run.add_option("--rejects", line.rejects, "Write late and bad records there")
      ->option_text("FILE");
  run.add_flag("--stats", line.stats, "Print a summary on standard error");
  run.add_option("--batch-size", line.batch_size, "Events that an operator handles at once")
      ->option_text("N")
      ->check(CLI::Range(std::size_t{1}, RuntimeOptions::kMaxBatchSize));
  run.add_option("--threads", line.threads, "Cores to use (default: all for run, and 1 for serve)")
      ->option_text("N")
      ->check(CLI::Range(std::size_t{1}, RuntimeOptions::kMaxThreads));
  run.add_option("--memory-limit", line.memory_limit,
                 "As in 256M; what is to be sorted goes to disk")
      ->option_text("SIZE");
  CLI::Option* record = run.add_option("--record", line.record, "Save what the inputs receive")
                            ->option_text("FOLDER");
  run.add_option("--record-size", line.record_size, "Keep the recording's latest part, as in 10G")
      ->option_text("SIZE")
      ->needs(record);
  run.add_option("--record-age", line.record_age, "The same by its age, as in 7d")
      ->option_text("TIME")
      ->needs(record);
}

CLI::Option* add_replay_option(CLI::App& command, CommandLine& line) {
  return command.add_option("--replay", line.replay, "Read the inputs from a recording")
      ->option_text("FOLDER");
}

void add_serve_options(CLI::App& serve, CommandLine& line) {
  serve
      .add_option("--state", line.state,
                  "Keep the state there, or none (default: NAME.state, for NAME.sql)")
      ->option_text("FOLDER");
  serve
      .add_option("--on-change", line.on_change,
                  "If the script has changed: keep (default), refuse or reset")
      ->option_text("ACTION");
  serve.add_option("--checkpoint-every", line.checkpoint_every, "(default: 10s)")
      ->option_text("TIME");
  serve.add_option("--http", line.http, "Serve HTTP at a port, HOST:PORT or https://HOST:PORT")
      ->option_text("ADDRESS");
  serve.add_option("--token-file", line.token_file, "Require this token (or set WHILST_TOKEN)")
      ->option_text("FILE");
  serve.add_flag("--insecure", line.insecure, "Listen beyond this machine with no token");
  CLI::Option* certificate =
      serve.add_option("--tls-cert", line.certificate_file, "For tls:// and https://, in PEM");
  CLI::Option* key = serve.add_option("--tls-key", line.key_file, "Its private key, in PEM");
  certificate->option_text("FILE")->needs(key);
  key->option_text("FILE")->needs(certificate);
  add_repeated(serve, "--allow-host", line.host_names, "NAME",
               "A name that HTTP clients may call the server by");
  serve.add_option("--max-connections", line.most_connections, "At each address (default: 4096)")
      ->option_text("N")
      ->check(CLI::Range(1, 1'000'000));
  serve.footer(kServeHelp);
}

void add_why_options(CLI::App& why, CommandLine& line) {
  why.add_option("--at", line.at, "The instant, as the output writes times, or now")
      ->option_text("TIME");
  why.add_option("--where", line.where, "The rows in question, by the output's columns")
      ->option_text("CONDITION");
  why.add_option("--output,--view", line.output_name,
                 "(default: each output that has those columns)")
      ->option_text("NAME");
  why.add_option("--limit", line.limit, "Rows to follow at each step (default: 10)")
      ->option_text("N")
      ->check(CLI::Range(1, 1'000'000));
  add_for_every_output(why, line, "--time-format", "UNIT", "iso, s, ms, us or ns");
  why.add_option("--format", line.answer_format, "text or json")->option_text("FORMAT");
  why.footer(kWhyHelp);
}

void add_diff_options(CLI::App& diff, CommandLine& line) {
  diff.add_option("scripts", line.files, "The old script, and the new one")
      ->required()
      ->expected(2)
      ->option_text("OLD NEW");
  add_binding_options(diff, line);
  add_replay_option(diff, line);
  diff.add_option("--output", line.output_name, "Compare only this output, or this view")
      ->option_text("NAME");
  diff.add_option("--format", line.answer_format,
                  "text for a summary, or jsonl, csv, tsv or table for rows")
      ->option_text("FORMAT");
  diff.add_option("--limit", line.limit, "Rows to show of each output in the summary (default: 10)")
      ->option_text("N");
  diff.add_option("--timeline", line.timeline, "Write a page that draws both, and the differences")
      ->type_name("FILE.html");
  diff.footer(
      "It writes none of the scripts' outputs. Exit status: 0 the same, 1 different, 2 trouble.\n"
      "Example:\n  whilst diff alerts.sql new.sql --replay recording\n");
}

void add_test_options(CLI::App& test, CommandLine& line) {
  test.add_option("files", line.files, "Files of tests")->required()->option_text("...");
  test.add_option("--junit", line.junit, "Write the results there too, as JUnit XML")
      ->option_text("FILE");
  add_repeated(test, "--plugin", line.plugins, "LIBRARY",
               "Load user-defined operators and functions");
  test.allow_extras()->footer(kTestHelp);
}

void add_codegen_options(CLI::App& codegen, CommandLine& line) {
  codegen.add_option("samples", line.files, "Files of JSON or JSON Lines")
      ->required()
      ->option_text("...");
  codegen.add_flag("--sql", line.sql,
                   "Write a type, an input and a macro for each array of objects");
  codegen.add_flag("--cpp", line.cpp, "Write a struct for each, for the typed builder");
  codegen
      .add_option("-o,--output", line.code_file, "Write there, with paths that are relative to it")
      ->option_text("FILE");
  codegen.allow_extras()->footer("Example:\n  whilst codegen shops.json --sql -o shops.sql\n");
}

void refuse_extras(const CLI::App& command) {
  const std::vector<std::string> extras = command.remaining();
  if (extras.empty()) return;
  const std::string extra =
      extras[0].substr(0, extras[0].starts_with("--") ? extras[0].find('=') : std::string::npos);
  const bool is_flag = extra.starts_with('-');
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options({})) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  if (command.get_parent() == nullptr && !is_flag) {
    known = {"run", "serve", "explain", "why", "diff", "test", "codegen"};
    throw QueryError("no command " + quote(extra) + suggest(extra, known, "there is"));
  }
  const std::string guess = did_you_mean(extra, known);
  throw QueryError((is_flag ? "no flag " : "one argument too many: ") + quote(extra) +
                   (guess.empty() ? "; see --help" : guess));
}

}  // namespace

std::optional<CommandLine> parse_command_line(int argc, const char* const* argv) {
  CommandLine line;
  CLI::App app("Whilst runs SQL over events that have lifetimes.", "whilst");
  app.set_version_flag("--version", "whilst " WHILST_VERSION);
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.require_subcommand(0, 1)->allow_extras()->footer(kExample);

  CLI::App& run = *app.add_subcommand(
      "run", "Run a query on files, pipes, topics or a recording, to their end");
  add_plan_options(run, line);
  add_run_options(run, line);
  CLI::Option* replay = add_replay_option(run, line)->excludes("--record");
  run.add_option("--speed", line.speed, "Pace it, as in 1x or 60x (default: as fast as it can)")
      ->option_text("FACTOR")
      ->needs(replay);
  run.add_flag("--no-reloads", line.no_reloads,
               "Run this script on all of it, though the server ran others")
      ->needs(replay);
  run.add_option("--timeline", line.timeline,
                 "Write a page that draws the inputs, views and outputs")
      ->type_name("FILE.html");
  run.footer(std::string(kOptionsHelp) + '\n' + kExample);
  CLI::App& serve =
      *app.add_subcommand("serve", "Run a query on live events, from sockets, HTTP and Kafka");
  add_plan_options(serve, line);
  add_run_options(serve, line);
  add_serve_options(serve, line);
  CLI::App& explain = *app.add_subcommand("explain", "Show a query's plan");
  add_plan_options(explain, line);
  add_replay_option(explain, line);
  explain.add_option("--format", line.answer_format, "text, json or dot")->option_text("FORMAT");
  CLI::Option* analyze = explain.add_flag("--analyze", line.analyze,
                                          "Run it, and add each step's rows, time and peak state");
  CLI::Option* state = explain
                           .add_option("--state", line.state,
                                       "Say what a server on that folder would keep, fill and drop")
                           ->option_text("FOLDER")
                           ->excludes(analyze);
  explain.add_option("--record", line.record, "That server's recording")
      ->option_text("FOLDER")
      ->needs(state);
  add_repeated(explain, "-o,--output", line.outputs, "[NAME=]PLACE",
               "Where that server writes an output");
  explain.footer("");
  CLI::App& why =
      *app.add_subcommand("why", "Explain why an output has a row at an instant, or why not");
  add_query_options(why, line);
  add_replay_option(why, line);
  add_why_options(why, line);
  CLI::App& diff =
      *app.add_subcommand("diff", "Show which results would change from one script to another");
  add_diff_options(diff, line);

  CLI::App& test = *app.add_subcommand("test", "Run unit tests of a script's rules");
  add_test_options(test, line);

  CLI::App& codegen =
      *app.add_subcommand("codegen", "Write SQL or C++ that reads nested JSON, from samples of it");
  add_codegen_options(codegen, line);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw QueryError(printable(error.what()) + "; see --help");
  }
  refuse_extras(app);
  // In the order of CommandLine::Command.
  const std::array commands = {&run, &serve, &explain, &why, &diff, &test, &codegen};
  const auto* const chosen = std::ranges::find_if(commands, &CLI::App::parsed);
  if (chosen == commands.end()) throw QueryError("a command is needed\n\n" + app.help());
  refuse_extras(**chosen);
  line.command = static_cast<CommandLine::Command>(chosen - commands.begin());
  return line;
}

}  // namespace whilst::cli
