#include "adapters/files/replay.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/files/feeder.hpp"
#include "adapters/formats/reject_line.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

bool is_standard_input(const sql::Declaration& input) {
  return input.place && input.place->text == kStandardPlace;
}

void check_standard_input(std::span<const sql::Declaration> inputs) {
  const auto first = std::ranges::find_if(inputs, is_standard_input);
  for (const sql::Declaration& input : inputs) {
    if (!is_standard_input(input) || &input == &*first) continue;
    input.place->at.fail(
        fmt::format("input {} already reads standard input; a query can use one "
                    "input twice, under two aliases",
                    quote(first->name.text)));
  }
}

}  // namespace

Replay::Replay(SourceText script, const Bindings& bindings, PlanOptions options, Listener listener)
    : listener_(std::move(listener)),
      extensions_(bindings.extensions),
      program_(std::move(script), bindings.constants, extensions_),
      inputs_(program_.inputs()) {
  bindings.apply_to_inputs(inputs_, program_);
  check_standard_input(inputs_);

  Query query;
  std::vector<sql::BoundOutput> outputs = bind(query);
  std::vector<std::string> input_names;
  for (const FileSource& source : sources_) input_names.push_back(source.name());
  bindings.apply_to_outputs(outputs, input_names);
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
  for (const sql::BoundOutput& output : outputs) {
    const auto shares = [&](const std::string& other) {
      return same_place(place_of(output), other);
    };
    FileSink& sink = sinks_.emplace_back(
        output, std::ranges::count_if(outputs, shares, place_of) > 1, extensions_);
    const auto first = std::ranges::find_if(sinks_, shares, &FileSink::place);
    if (first != sinks_.end() && &*first != &sink) sink.share_place_with(*first);
    if (output.declaration.place) check_is_no_input(*output.declaration.place);
    sink.name().at.blame([&] { query.output(sink.name().text, sink.stream(), sink.options()); });
    query.subscribe(sink.name().text, sink.subscriber());
  }
}

void Replay::check_is_no_input(const sql::Name& place) const {
  const auto is_same = [&](const std::string& file) {
    return file != kStandardPlace && same_place(place.text, file);
  };
  for (const FileSource& source : sources_) {
    if (std::ranges::any_of(source.files(), is_same))
      place.at.fail(fmt::format("this would write over input {}", quote(source.name())));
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

void Replay::check_rejects(const sql::Name& place) const {
  check_is_no_input(place);
  for (const FileSink& sink : sinks_) {
    if (!same_place(file_place(place), sink.place())) continue;
    place.at.fail(fmt::format("output {} goes there already", quote(sink.name().text)));
  }
}

OutputFile& Replay::open_file(const std::string& place, const ReplayOptions& options) {
  OutputFile& file = files_.emplace_back(place, listener_.before_results);
  if (options.on_temporary && !file.temporary().empty()) options.on_temporary(file.temporary());
  return file;
}

void Replay::open_outputs(const ReplayOptions& options) {
  std::vector<std::string> places;
  for (FileSink& sink : sinks_) {
    const auto shared =
        std::ranges::find_if(places, [&](auto& p) { return same_place(p, sink.place()); });
    if (shared != places.end()) {
      sink.open(files_[static_cast<std::size_t>(shared - places.begin())]);
    } else {
      sink.open(open_file(sink.place(), options));
      places.push_back(sink.place());
    }
  }
}

Stats Replay::run(const ReplayOptions& options) {
  check_inputs();
  warn();
  if (options.rejects) check_rejects(*options.rejects);
  open_outputs(options);
  begin_reading(false);
  OutputFile* rejects = options.rejects ? &open_file(options.rejects->text, options) : nullptr;
  try {
    Stats stats = feed(options, rejects);
    for (FileSink& sink : sinks_) sink.finish();
    for (OutputFile& file : files_) file.close();
    for (OutputFile& file : files_) file.commit();
    return stats;
  } catch (const RejectError& error) {
    // What has gone to a pipe so far is right, and the rejects say what was wrong.
    flush();
    if (rejects != nullptr) {
      append(rejects->text(), reject_line(error.reject()));
      rejects->close();
      rejects->commit();
    }
    throw;
  } catch (const ReaderGone& error) {
    if (files_.size() == 1) throw;
    throw RunError(fmt::format("{}, so the run has stopped, and no file is kept", error.what()));
  }
}

Stats Replay::feed(const ReplayOptions& options, OutputFile* rejects) {
  const auto on_reject = [&](const Reject& reject) {
    if (options.on_reject) options.on_reject(reject);
    if (rejects == nullptr) return;
    append(rejects->text(), reject_line(reject));
    rejects->flush_if_full();
  };
  return feed_to_the_end(plan(), sources(),
                         {.runtime = {.batch_size = options.batch_size, .on_reject = on_reject},
                          .keep_text = rejects != nullptr,
                          .notify = listener_.notify,
                          .before_waiting = [this] { flush(); }});
}

void Replay::flush() {
  for (FileSink& sink : sinks_) sink.flush();
  for (OutputFile& file : files_) file.flush();
}

}  // namespace whilst
