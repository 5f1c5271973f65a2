#include "adapters/connectors/file/file_marks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "engine/store/frames.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

namespace fs = std::filesystem;

/// Nothing if the file is shorter.
std::optional<std::uint64_t> checksum_before(int descriptor, std::uint64_t size) {
  constexpr std::uint64_t kBytes = 4096;
  std::string bytes(std::min(size, kBytes), '\0');
  const ssize_t count =
      ::pread(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(size - bytes.size()));
  return count == std::ssize(bytes) ? std::optional(checksum(bytes)) : std::nullopt;
}

/// Returns where the last whole record ends.
std::uint64_t read_into(OpenRecords& records, const std::string& file) {
  constexpr std::size_t kPiece = std::size_t{1} << 20U;
  std::uint64_t whole = 0;
  for (std::string text;;) {
    const std::string more =
        store::read_part(file, whole + text.size(), std::max(kPiece, text.size()));
    if (more.empty()) return whole;
    const std::size_t used = records.see(text.append(more));
    text.erase(0, used);
    whole += used;
  }
}

/// With their folders, since a reload or a rotation may have made a file anew.
void sync_all(std::span<const FileMark> marks, store::Disk& disk) {
  std::set<fs::path> folders;
  for (const FileMark& mark : marks) {
    mark.sync(disk);
    folders.insert(fs::path(mark.path).parent_path());
  }
  for (const fs::path& folder : folders) {
    if (std::error_code gone; fs::exists(folder, gone)) store::File(disk, folder, O_RDONLY).sync();
  }
}

}  // namespace

std::vector<FileMark> FileMark::of(const FileOutputs& outputs) {
  std::vector<FileMark> marks;
  for (const auto& shared : outputs.files()) {
    const OutputFile& file = *shared;
    if (file.appended_to().empty()) continue;
    FileMark& mark = marks.emplace_back(FileMark{file.appended_to()});
    mark.descriptor = std::make_shared<Descriptor>(::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0));
    mark.size = static_cast<std::uint64_t>(::lseek(file.descriptor(), 0, SEEK_END));
    mark.checksum = checksum_before(file.descriptor(), mark.size).value_or(0);
    for (const auto& sink : outputs.sinks()) {
      if (auto edges = OpenRecords::of(sink->format); edges && sink->file == &file)
        mark.edges[sink->name().text] = *edges;
    }
  }
  return marks;
}

void FileMark::sync(store::Disk& disk) const {
  if (disk.sync(descriptor->number()) != 0) fail_on_file(path, "sync");
}

bool FileMark::holds() const {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.is_open() && checksum_before(file.number(), size) == checksum;
}

void FileMark::end_open_events(store::Disk& disk, Time now,
                               const std::map<std::string, Time>& ctis) const {
  if (std::error_code error; !fs::is_regular_file(path, error)) return;
  for (auto [output, records] : edges) {
    const std::uint64_t whole = read_into(records, path);
    store::File file(disk, path, O_WRONLY | O_APPEND);
    // A crash may have cut the last record short.
    if (whole >= size && holds()) file.truncate(whole);
    records.see_cti(ctis.at(output));
    file.write(records.end_all(now));
    file.sync();
  }
}

void FileMarks::restore(const Start& start) {
  store_ = &start.store;
  notify_ = start.notify;
  if (start.saved != nullptr) Unpacker(start.saved->bytes)(saved_);
  for (FileMark& mark : saved_) mark.path = resolved(store_->path() / mark.path);
}

/// The old query cannot be run, so its open events are found from what its files were given.
void FileMarks::reset(Time now, const std::map<std::string, Time>& ctis) {
  for (const FileMark& file : saved_) check_is_not_served(file.path);
  for (const FileMark& file : saved_) file.end_open_events(store_->disk(), now, ctis);
}

std::string FileMarks::note_on_new_files(const FileOutputs& next) const {
  std::vector<FileMark> marks = FileMark::of(next);
  for (const auto& file : outputs_->files())
    std::erase_if(marks, [&](const FileMark& mark) { return mark.path == file->appended_to(); });
  return marks.empty() ? "" : pack(marks);
}

void FileMarks::switch_to(FileOutputs& next) {
  if (store_ != nullptr) left_ = FileMark::of(*outputs_);
  outputs_ = &next;
}

void FileMarks::recover_note(std::string_view note) { Unpacker{note}(added_); }

void FileMarks::roll_back() {
  for (const FileMark& file : std::exchange(added_, {})) {
    if (file.holds()) tails_.emplace_back(store_->disk(), file.path, file.size);
  }
  for (const FileMark& file : files_to_cut())
    tails_.emplace_back(store_->disk(), file.path, file.size);
}

/// The marks of the files that are still written to, and are as the checkpoint knew them.
std::vector<FileMark> FileMarks::files_to_cut() const {
  std::set<std::string> written;
  for (const auto& sink : outputs_->sinks()) written.insert(resolved(sink->place));
  if (rejects_) written.insert(resolved(*rejects_));
  std::vector<FileMark> found;
  for (FileMark file : saved_) {
    // The file or the state folder may have been moved without the other.
    for (const std::string& path : written) {
      const bool is_same = fs::path(path).filename() == fs::path(file.path).filename();
      if (is_same && !written.contains(file.path) && file.size > 0) file.path = path;
    }
    if (written.contains(file.path) && file.holds()) {
      outputs_->check_can_append(file.path);
      found.push_back(std::move(file));
      continue;
    }
    notify_(fmt::format(
        "{}: it {} since the last checkpoint, so the results since then are written again",
        printable(file.path),
        written.contains(file.path) ? "has been rotated or replaced"
                                    : "has ceased to be an output"));
  }
  return found;
}

void FileMarks::recovered(const Stats& /*stats*/) {
  outputs_->flush();
  for (const CutTail& tail : std::exchange(tails_, {})) {
    if (const auto notice = tail.keep_what_is_missing()) notify_(*notice);
  }
}

Snapshot FileMarks::snapshot() {
  outputs_->reopen();
  std::vector<FileMark> marks = FileMark::of(*outputs_);
  std::vector<FileMark> stored = marks;
  std::ranges::move(std::exchange(left_, {}), std::back_inserter(marks));
  for (FileMark& mark : stored)
    mark.path = fs::path(mark.path).lexically_relative(resolved(store_->path()));
  return {.bytes = pack(stored),
          .prepare = [marks, &disk = store_->disk()] { sync_all(marks, disk); }};
}

}  // namespace whilst
