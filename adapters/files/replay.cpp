#include "adapters/files/replay.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/files/feeder.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

Replay::Replay(SourceText script, const Bindings& bindings, PlanOptions options, Listener listener)
    : listener_(std::move(listener)),
      extensions_(bindings.extensions),
      program_(std::move(script), bindings.constants, extensions_),
      inputs_(program_.inputs()),
      outputs_(
          {OutputFile::Mode::replace, Shape::interval, &extensions_, listener_.before_results}) {
  bindings.apply_to_inputs(inputs_, program_);

  Query query;
  std::vector<sql::BoundOutput> outputs = bind(query);
  bindings.apply_to_outputs(outputs, inputs_);
  add_outputs(outputs, query);
  plan_ = query.plan(options);
}

std::vector<FileSource*> Replay::sources() {
  std::vector<FileSource*> all;
  for (FileSource& source : sources_) all.push_back(&source);
  return all;
}

std::vector<sql::BoundInput> Replay::add_inputs(Query& query) {
  const auto on_read = [this](std::uint64_t bytes) {
    progress_.bytes += bytes;
    if (listener_.on_progress) listener_.on_progress(progress_);
  };
  const SourceContext context{&extensions_, listener_.notify, program_.reads_file_names(), on_read};
  for (const sql::Declaration& input : inputs_) sources_.emplace_back(input, context);
  begin_reading(true);
  for (FileSource& source : sources_) source.open();
  survey_all(sources());
  std::vector<sql::BoundInput> bound;
  for (FileSource& source : sources_) bound.push_back(source.add_to(query));
  return bound;
}

void Replay::begin_reading(bool is_survey) {
  progress_ = {is_survey, 0, 0};
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (is_survey ? inputs_[i].columns.has_value() : !plan().inputs()[i].used) continue;
    for (const std::string& file : sources_[i].files()) {
      std::error_code unknown;
      const std::uintmax_t size = std::filesystem::file_size(file, unknown);
      if (!unknown) progress_.total_bytes += size;
    }
  }
}

std::vector<sql::BoundOutput> Replay::bind(Query& query) {
  const std::vector<sql::BoundInput> inputs = add_inputs(query);
  try {
    return program_.outputs(inputs, query);
  } catch (const QueryError& error) {
    // The cause may be a column on that line which was not inferred to be a number.
    const std::string message = lower_case(error.what());
    const auto is_named = [&](const std::string& column) {
      return message.find(lower_case(column)) != std::string::npos;
    };
    for (const FileSource& source : sources_) source.warn_of_strays(is_named);
    throw;
  }
}

void Replay::add_outputs(const std::vector<sql::BoundOutput>& outputs, Query& query) {
  for (const FileSource& source : sources_) outputs_.protect(source.name(), source.files());
  for (const sql::BoundOutput& output : outputs) {
    FileOutputs::Sink& sink = outputs_.add(output, outputs);
    const sql::Name& name = sink.format.name();
    name.at.blame([&] { query.output(name.text, sink.format.stream(), sink.format.options()); });
    query.subscribe(name.text, sink.subscriber());
  }
}

void Replay::check_inputs() const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const sql::Name& name = inputs_[i].name;
    if (!plan().inputs()[i].used) {
      if (inputs_[i].place && !inputs_[i].is_imported)
        listener_.notify(fmt::format("no output uses input {}", quote(name.text)));
    } else if (!inputs_[i].place) {
      name.at.fail(fmt::format("input {} has no file; add FROM 'file', or -i {}=FILE",
                               quote(name.text), printable(name.text)));
    }
  }
}

void Replay::warn() const {
  // A file with no delay is held whole in any case.
  const bool streams = std::ranges::any_of(
      sources_, [](const FileSource& source) { return source.is_pipe() || !source.is_manual(); });
  for (const Warning& warning : plan().warnings()) {
    if (streams || warning.kind != Warning::Kind::growing_state)
      listener_.notify("warning: " + warning.message);
  }
}

Stats Replay::run(const ReplayOptions& options) {
  check_inputs();
  warn();
  outputs_.open(options.rejects, options.on_temporary);
  begin_reading(false);
  try {
    Stats stats = feed(options);
    outputs_.commit();
    return stats;
  } catch (const RejectError& error) {
    outputs_.commit_rejects(error.reject());
    throw;
  } catch (const ReaderGone& error) {
    if (outputs_.file_count() == 1) throw;
    throw RunError(fmt::format("{}, so the run has stopped, and no file is kept", error.what()));
  }
}

Stats Replay::feed(const ReplayOptions& options) {
  const auto on_reject = [&](const Reject& reject) {
    if (options.on_reject) options.on_reject(reject);
    outputs_.add_reject(reject);
  };
  return feed_to_the_end(plan(), sources(),
                         {.runtime = {.batch_size = options.batch_size, .on_reject = on_reject},
                          .keep_text = outputs_.keeps_rejects(),
                          .notify = listener_.notify,
                          .before_waiting = [this] { outputs_.flush(); }});
}

}  // namespace whilst
