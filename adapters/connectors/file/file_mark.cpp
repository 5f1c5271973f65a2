#include "adapters/connectors/file/file_mark.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "engine/store/frames.hpp"

namespace whilst::serve {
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

}  // namespace

std::vector<FileMark> FileMark::of(const FileOutputs& outputs) {
  std::vector<FileMark> marks;
  for (const OutputFile& file : outputs.files()) {
    if (file.appended_to().empty()) continue;
    FileMark& mark = marks.emplace_back(FileMark{file.appended_to()});
    mark.descriptor = std::make_shared<Descriptor>(::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0));
    mark.size = static_cast<std::uint64_t>(::lseek(file.descriptor(), 0, SEEK_END));
    mark.checksum = checksum_before(file.descriptor(), mark.size).value_or(0);
    for (const FileOutputs::Sink& sink : outputs.sinks()) {
      if (auto edges = OpenRecords::of(sink.format); edges && sink.file == &file)
        mark.edges[sink.format.name().text] = *edges;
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

}  // namespace whilst::serve
