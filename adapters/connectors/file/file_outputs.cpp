#include "adapters/connectors/file/file_outputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "adapters/job/places.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// Whether standard error or another of the files is the same pipe or file, under another name.
bool is_shared(const OutputFile& file, const std::deque<OutputFile>& all) {
  const auto identity = [](int descriptor) {
    struct stat status{};
    ::fstat(descriptor, &status);
    return std::pair(status.st_dev, status.st_ino);
  };
  const auto own = identity(file.descriptor());
  const auto is_same = [&](const OutputFile& other) { return identity(other.descriptor()) == own; };
  return identity(STDERR_FILENO) == own || std::ranges::count_if(all, is_same) > 1;
}

}  // namespace

Subscriber FileOutputs::FileSink::subscriber() {
  Subscriber subscriber{[this](const EventBatch& events) {
    write([this, events] { encoder->write(events, file->text()); });
  }};
  if (!format.layout().ctis) return subscriber;
  subscriber.on_cti = [this](Time cti) {
    if (cti != kForever) write([this, cti] { encoder->write_cti(cti, file->text()); });
  };
  return subscriber;
}

void FileOutputs::FileSink::write(Executor::Task encode) const {
  auto task = [to = file, encode = std::move(encode)] {
    encode();
    to->flush_if_full();
    return std::monostate();
  };
  if (writer == nullptr) {
    task();
    return;
  }
  if (writer->is_full()) writer->pop();
  writer->push(std::move(task));
}

void FileOutputs::check_is_no_input(const sql::Name& place) const {
  const std::string path = file_place(place);
  for (const auto& script : job_->program().files()) {
    if (same_place(path, script)) place.at.fail("this would write over the script");
  }
  for (const auto& source : job_->sources()) {
    if (source->reads(path)) place.at.fail("this would write over input " + quote(source->name()));
  }
  if (options_.mode == OutputFile::Mode::append && make_packer(path) != nullptr)
    place.at.fail("a packed file cannot grow a result at a time; pack it when it is rotated");
}

std::shared_ptr<FileOutputs::FileSink> FileOutputs::add(const sql::BoundOutput& output,
                                                        std::span<const sql::BoundOutput> all) {
  if (output.declaration.place) check_is_no_input(*output.declaration.place);
  const std::string place = place_of(output);
  const auto shares = [&](const std::string& other) { return same_place(place, other); };
  OutputFormat format(output, {options_.extensions, options_.default_shape, place,
                               std::ranges::count_if(all, shares, place_of) > 1,
                               options_.mode == OutputFile::Mode::replace});
  if (format.is_timeline() && options_.mode == OutputFile::Mode::append) {
    format.name().at.fail(
        "a timeline is drawn when its output ends, and a server's does not; see the page at "
        "--http, or --record it and draw the recording with `whilst run --replay`");
  }
  const auto first = std::ranges::find_if(sinks_, shares, &FileSink::place);
  if (first != sinks_.end()) format.share_place_with((*first)->format);
  return sinks_.emplace_back(std::make_shared<FileSink>(place, std::move(format)));
}

void FileOutputs::check_is_free(const sql::Name& place) const {
  check_is_no_input(place);
  for (const auto& sink : sinks_) {
    if (same_place(place.text, sink->place))
      place.at.fail(fmt::format("output {} goes there already", quote(sink->format.name().text)));
  }
  if (rejects_ != nullptr && same_place(place.text, rejects_place_))
    place.at.fail("the rejects go there already");
}

OutputFile& FileOutputs::open_file(const std::string& place, const OnTemporary& on_temporary) {
  OutputFile& file = files_.emplace_back(place, options_.mode, options_.before_results);
  if (on_temporary && !file.temporary().empty()) on_temporary(file.temporary());
  return file;
}

void FileOutputs::open(const std::optional<sql::Name>& rejects, const OnTemporary& on_temporary) {
  if (rejects) check_is_free(*rejects);
  for (const auto& sink : sinks_) {
    const auto first = std::ranges::find_if(sinks_, [&](const auto& other) {
      return other->file != nullptr && same_place(other->place, sink->place);
    });
    sink->file = first != sinks_.end() ? (*first)->file : &open_file(sink->place, on_temporary);
    begin(*sink);
  }
  if (!rejects) return;
  rejects_place_ = rejects->text;
  rejects_ = &open_file(rejects_place_, on_temporary);
}

OutputFile& FileOutputs::open_another(const sql::Name& place, const OnTemporary& on_temporary) {
  check_is_free(place);
  return open_file(place.text, on_temporary);
}

void FileOutputs::write_behind(Executor& pool) {
  constexpr std::size_t kBatchesBehind = 16;
  for (const OutputFile& file : files_) {
    const auto is_plain = [&](const auto& sink) {
      return sink->file != &file || sink->format.is_jsonl() || sink->format.is_delimited();
    };
    if (&file == rejects_ || ::isatty(file.descriptor()) == 1 ||
        !std::ranges::all_of(sinks_, is_plain))
      continue;
    if (is_shared(file, files_)) continue;
    Writer& writer = writers_.emplace_back(pool, kBatchesBehind, Writer::Order::serial);
    for (const auto& sink : sinks_) {
      if (sink->file == &file) sink->writer = &writer;
    }
  }
}

void FileOutputs::check_can_append(const std::filesystem::path& file) {
  OutputFile trial(file, OutputFile::Mode::append);
  for (const auto& sink : sinks_) {
    Buffer<char> header;
    if (same_place(sink->place, file)) sink->format.make_encoder()->begin(header);
    trial.begin_with({header.data(), header.size()});
  }
}

void FileOutputs::begin(FileSink& sink) {
  sink.encoder = sink.format.make_encoder();
  Buffer<char> header;
  sink.encoder->begin(header);
  sink.file->begin_with({header.data(), header.size()});
}

void FileOutputs::flush() {
  for (Writer& writer : writers_) writer.drain();
  for (const auto& sink : sinks_) sink->encoder->flush(sink->file->text());
  for (OutputFile& file : files_) file.flush();
}

void FileOutputs::reopen() {
  for (OutputFile& file : files_) file.reopen();
}

void FileOutputs::commit() {
  for (Writer& writer : writers_) writer.drain();
  for (const auto& sink : sinks_) sink->encoder->finish(sink->file->text());
  for (OutputFile& file : files_) file.close();
  for (OutputFile& file : files_) file.commit();
}

void FileOutputs::commit_rejects(const Reject& fatal) {
  // What has gone to a pipe so far is right, and the rejects say what was wrong.
  flush();
  if (rejects_ == nullptr) return;
  add_reject(fatal);
  rejects_->close();
  rejects_->commit();
}

}  // namespace whilst
