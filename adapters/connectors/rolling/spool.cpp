#include "adapters/connectors/rolling/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <whilst/clock.hpp>

#include "engine/store/frames.hpp"
#include "engine/store/pack_column.hpp"
#include "engine/text/times.hpp"

namespace whilst::serve {
namespace {

constexpr StoredFormat kSpoolFormat{"spool of results", "WHILSTSP", 1};
constexpr std::uint64_t kMostSpooledBytes = std::uint64_t{128} << 20U;

/// Such names are in order of time.
std::string new_file_name() {
  std::string time = written(write_timestamp, to_time(now()) | 1);
  std::erase_if(time, [](char c) { return c == '-' || c == ':' || c == '.'; });
  return fmt::format("{}-{}", time, Uuid::random().to_string().substr(0, 8));
}

}  // namespace

Spool::Spool(const std::string& output)
    : stem_(fmt::format(".spool-{:016x}", checksum(lower_case(output)))) {}

std::filesystem::path Spool::path_of(std::uint64_t number) const {
  return folder_ / store::numbered_name(stem_, number);
}

void Spool::keep_in(const std::filesystem::path& folder) {
  folder_ = folder;
  publish_all();
}

void Spool::begin_file(const std::string& target) {
  if (size_ > 0) seal();
  file_ = std::make_shared<store::File>(*disk_, path_of(number_),
                                        O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  std::string head = heading_of(kSpoolFormat);
  append_frame(target_ = target, head);
  append_frame(new_file_name(), head);
  file_->write(head);
  size_ = head.size();
}

void Spool::append(const std::string& target, std::span<const Column> fields, std::size_t rows) {
  if (size_ == 0 || size_ >= kMostSpooledBytes || target != target_) begin_file(target);
  if (!file_) file_ = std::make_shared<store::File>(*disk_, path_of(number_), O_WRONLY | O_APPEND);
  Packer batch;
  batch(rows);
  for (const Column& column : fields) pack_column(column, batch);
  std::string frame;
  append_frame(batch.bytes(), frame);
  file_->write(frame);
  size_ += frame.size();
  if (has_state_ && (unsynced_.empty() || unsynced_.back() != file_)) unsynced_.push_back(file_);
}

void Spool::seal_if_due(Time now, Duration age) {
  if (size_ == 0) return;
  opened_at_ = std::min(opened_at_, now);
  if (now - opened_at_ >= age.count()) seal();
}

void Spool::seal() {
  if (std::exchange(size_, 0) == 0) return;
  ++number_;
  file_.reset();
  opened_at_ = kForever;
  if (!has_state_) publish_before(number_);
}

void Spool::publish_all() {
  publish_before(UINT64_MAX);
  size_ = 0;
  file_.reset();
}

void Spool::publish_before(std::uint64_t number) {
  for (const std::uint64_t each : store::numbers_in(folder_, stem_)) {
    if (each >= number) break;
    publish(path_of(each));
    std::filesystem::remove(path_of(each));
  }
}

/// A file that no checkpoint has sealed may have been cut short by a crash.
void Spool::publish(const std::filesystem::path& file) const {
  const std::string bytes = store::read_part(file);
  if (bytes.size() < heading_of(kSpoolFormat).size()) return;
  FrameReader frames = store::blame_file(file, [&] { return FrameReader(kSpoolFormat, bytes); });
  const std::optional<std::string_view> head = frames.try_next();
  const std::optional<std::string_view> stem = frames.try_next();
  if (!head || !stem || frames.is_done()) return;
  const auto [folder, layout] = Unpacker(*head).take<Target>();
  const auto hidden_name = [&](std::size_t number) {
    return fmt::format(".{}-{:05}.partial", *stem, number);
  };
  PartitionedFiles files(layout, *disk_, {folder, hidden_name});
  while (const std::optional<std::string_view> frame =
             frames.is_done() ? std::nullopt : frames.try_next()) {
    Unpacker batch(*frame);
    const auto rows = batch.take<std::size_t>();
    std::vector<Column> fields;
    while (!batch.is_done()) fields.push_back(unpack_column(rows, batch));
    files.add(fields, rows);
  }
  for (const std::filesystem::path& partial : files.finish()) {
    const std::string name = partial.stem().string().substr(1) + std::string(layout.extension());
    std::filesystem::rename(partial, partial.parent_path() / name);
    store::sync_folder(*disk_, partial.parent_path());
  }
}

void Spool::restore(const Start& start) {
  has_state_ = true;
  disk_ = &start.store.disk();
  folder_ = start.store.path();
  if (start.saved != nullptr) Unpacker(start.saved->bytes)(number_, size_, target_, opened_at_);
}

void Spool::reset(Time /*now*/, const std::map<std::string, Time>& /*ctis*/) { publish_all(); }

void Spool::roll_back() {
  for (const std::uint64_t each : store::numbers_in(folder_, stem_)) {
    if (each == number_ && size_ > 0) {
      store::File(*disk_, path_of(each), O_WRONLY).truncate(size_);
    } else if (each >= number_) {
      std::filesystem::remove(path_of(each));
    }
  }
}

Snapshot Spool::snapshot() {
  Packer out;
  out(number_, size_, target_, opened_at_);
  return {.bytes = std::move(out.bytes()),
          .prepare =
              [files = std::exchange(unsynced_, {})] {
                for (const auto& file : files) file->sync();
              },
          .commit = [this, open = number_] { publish_before(open); }};
}

}  // namespace whilst::serve
