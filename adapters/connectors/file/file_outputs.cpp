#include "adapters/connectors/file/file_outputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "adapters/job/places.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// Equal for one pipe or file under any name.
std::pair<dev_t, ino_t> identity_of(int descriptor) {
  struct stat status{};
  ::fstat(descriptor, &status);
  return {status.st_dev, status.st_ino};
}

constexpr std::size_t kBytesOfValue = 24;

/// Roughly, as text.
std::size_t bytes_of(const EventBatch& events) {
  std::size_t bytes = events.size() * (2 + events.columns.size()) * kBytesOfValue;
  for (const Column& column : events.columns) {
    for (std::size_t row = 0; holds_text(column.type()) && row < column.size(); ++row)
      bytes += column.is_null(row) ? 0 : column.string(row).size();
  }
  return bytes;
}

}  // namespace

Subscriber FileOutputs::FileSink::subscriber() {
  Subscriber subscriber{[this](const EventBatch& events) {
    write(owner.may_flush(*file, 0) ? 0 : bytes_of(events),
          [this, events] { encoder->write(events, file->text()); });
  }};
  if (!format.layout().ctis) return subscriber;
  subscriber.on_cti = [this](Time cti) {
    if (cti != kForever)
      write(kBytesOfValue, [this, cti] { encoder->write_cti(cti, file->text()); });
  };
  return subscriber;
}

void FileOutputs::FileSink::write(std::size_t bytes, Executor::Task encode) const {
  auto task = [to = file, flushes = owner.may_flush(*file, bytes), encode = std::move(encode)] {
    encode();
    if (flushes) to->flush_if_full();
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
    if (places_.are_same(path, script)) place.at.fail("this would write over the script");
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
  const auto shares = [&](const std::string& other) { return places_.are_same(place, other); };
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
  return sinks_.emplace_back(std::make_shared<FileSink>(*this, place, std::move(format)));
}

void FileOutputs::check_is_free(const sql::Name& place) const {
  check_is_no_input(place);
  for (const auto& sink : sinks_) {
    if (places_.are_same(place.text, sink->place))
      place.at.fail(fmt::format("output {} goes there already", quote(sink->format.name().text)));
  }
  if (rejects_ != nullptr && places_.are_same(place.text, rejects_place_))
    place.at.fail("the rejects go there already");
}

OutputFile& FileOutputs::open_file(const std::string& place, const OnTemporary& on_temporary) {
  OutputFile& file = *files_.emplace_back(
      std::make_shared<OutputFile>(place, options_.mode, options_.before_results));
  if (on_temporary && !file.temporary().empty()) on_temporary(file.temporary());
  return file;
}

void FileOutputs::open(const std::optional<sql::Name>& rejects, const OnTemporary& on_temporary) {
  open_all(rejects, on_temporary, nullptr);
}

void FileOutputs::open_after(const FileOutputs& earlier, const std::optional<sql::Name>& rejects) {
  open_all(rejects, {}, &earlier);
}

/// Null unless an output or the rejects have it open.
std::shared_ptr<OutputFile> FileOutputs::file_at(const std::string& place) const {
  const OutputFile* found = rejects_ != nullptr && place == rejects_place_ ? rejects_ : nullptr;
  for (const auto& sink : sinks_) {
    if (sink->file != nullptr && places_.are_same(sink->place, place)) found = sink->file;
  }
  const auto own = std::ranges::find(files_, found, &std::shared_ptr<OutputFile>::get);
  return own == files_.end() ? nullptr : *own;
}

void FileOutputs::open_all(const std::optional<sql::Name>& rejects, const OnTemporary& on_temporary,
                           const FileOutputs* earlier) {
  if (rejects) check_is_free(*rejects);
  const auto open_once = [&](const std::string& place) {
    if (const auto own = file_at(place)) return own.get();
    const auto shared = earlier != nullptr ? earlier->file_at(place) : nullptr;
    return shared ? files_.emplace_back(shared).get() : &open_file(place, on_temporary);
  };
  std::map<OutputFile*, std::string> headers;
  for (const auto& sink : sinks_) {
    sink->file = open_once(sink->place);
    sink->encoder = sink->format.make_encoder();
    Buffer<char> header;
    sink->encoder->begin(header);
    headers[sink->file].append(header.data(), header.size());
  }
  for (const auto& file : files_) file->begin_with(headers[file.get()]);
  if (!rejects) return;
  rejects_place_ = rejects->text;
  rejects_ = open_once(rejects_place_);
}

bool FileOutputs::has_named_pipe(std::initializer_list<std::optional<sql::Name>> others) const {
  const auto is_one = [](const std::string& place) {
    std::error_code unknown;
    return std::filesystem::is_fifo(place, unknown);
  };
  return std::ranges::any_of(sinks_, is_one, &FileSink::place) ||
         std::ranges::any_of(others,
                             [&](const auto& place) { return place && is_one(place->text); });
}

OutputFile& FileOutputs::open_another(const sql::Name& place, const OnTemporary& on_temporary) {
  check_is_free(place);
  return open_file(place.text, on_temporary);
}

void FileOutputs::write_behind(Executor& pool) {
  constexpr std::size_t kBatchesBehind = 16;
  std::multiset identities{identity_of(STDERR_FILENO)};
  for (const auto& file : files_) identities.insert(identity_of(file->descriptor()));
  for (const auto& shared : files_) {
    const OutputFile& file = *shared;
    const auto is_plain = [&](const auto& sink) {
      return sink->file != &file || sink->format.is_jsonl() || sink->format.is_delimited() ||
             sink->format.is_columnar();
    };
    if (&file == rejects_ || ::isatty(file.descriptor()) == 1 ||
        !std::ranges::all_of(sinks_, is_plain))
      continue;
    if (identities.count(identity_of(file.descriptor())) > 1) continue;
    Writer& writer = writers_.emplace_back(pool, kBatchesBehind, Writer::Order::serial);
    for (const auto& sink : sinks_) {
      if (sink->file == &file) sink->writer = &writer;
    }
  }
}

void FileOutputs::check_can_append(const std::filesystem::path& file) {
  OutputFile trial(file, OutputFile::Mode::append);
  Buffer<char> header;
  for (const auto& sink : sinks_) {
    if (places_.are_same(sink->place, file)) sink->format.make_encoder()->begin(header);
  }
  trial.begin_with({header.data(), header.size()});
}

void FileOutputs::flush() {
  for (Writer& writer : writers_) writer.drain();
  for (const auto& sink : sinks_) sink->encoder->flush(sink->file->text());
  for (const auto& file : files_) file->flush();
}

void FileOutputs::reopen() {
  for (const auto& file : files_) file->reopen();
}

void FileOutputs::commit() {
  for (Writer& writer : writers_) writer.drain();
  for (const auto& sink : sinks_) sink->encoder->finish(sink->file->text());
  for (const auto& file : files_) file->close();
  for (const auto& file : files_) file->commit();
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
