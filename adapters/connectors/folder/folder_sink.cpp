#include "adapters/connectors/folder/folder_sink.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>

namespace whilst {
namespace {

std::string name_of_results(std::string_view extension, std::size_t number) {
  return fmt::format("results-{:05}{}", number, extension);
}

bool is_name_of_results(const std::string& name) {
  static const RE2 pattern(R"(results-\d{5,}\.(parquet|arrow))");
  return RE2::FullMatch(name, pattern);
}

}  // namespace

FolderSink::FolderSink(sql::Declaration declared, OutputFormat format, const Job& job)
    : Sink(format),
      format_(std::move(format)),
      layout_(FolderLayout::of(format_, declared.settings)),
      target_(folder_at(declared.place->text)) {
  const Location& at = declared.place->at;
  if (!exists(target_)) return;
  if (!is_directory(target_)) at.fail("this is a file, and the output is a folder");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(target_)) {
    const std::filesystem::path& path = entry.path();
    const bool is_own = entry.is_directory()
                            ? path.filename().string().find('=') != std::string::npos
                            : is_name_of_results(path.filename());
    if (!is_own)
      at.fail(fmt::format(
          "a run replaces its folder, and this one holds {}, which no run wrote; give another",
          quote(path.lexically_relative(target_).string())));
    for (const auto& source : job.sources()) {
      if (!entry.is_directory() && source->reads(path))
        at.fail("this would write over input " + quote(source->name()));
    }
  }
}

FolderSink::~FolderSink() {
  std::error_code ignored;
  if (staging_) remove_all(staging_->path(), ignored);
}

Subscriber FolderSink::subscriber() {
  return {[this](const EventBatch& events) {
    files_->add(format_.layout().fields(events), events.size());
    if (files_->partitions() >= PartitionedFiles::kMostUnderWay)
      throw RunError(fmt::format("output {} has {} partitions or more; partition it by less",
                                 quote(name().text), PartitionedFiles::kMostUnderWay));
  }};
}

void FolderSink::open(std::optional<std::size_t> memory_limit) {
  arrow_library();
  staging_.emplace(disk_,
                   target_.parent_path() / fmt::format(".{}.partial", target_.filename().string()));
  // A run that was killed has left these.
  for (const char* name : {"new", "old"}) remove_all(staging_->path() / name);
  store::make_folders(disk_, staging_->path() / "new");
  PartitionedFiles::Options options{staging_->path() / "new",
                                    std::bind_front(name_of_results, layout_.extension())};
  options.most_held_bytes = std::min(options.most_held_bytes, memory_limit.value_or(SIZE_MAX) / 8);
  files_.emplace(layout_, disk_, std::move(options));
}

void FolderSink::close() {
  for (const std::filesystem::path& file : files_->finish())
    store::sync_folder(disk_, file.parent_path());
}

void FolderSink::commit() {
  if (exists(target_)) std::filesystem::rename(target_, staging_->path() / "old");
  std::filesystem::rename(staging_->path() / "new", target_);
  store::sync_folder(disk_, target_.parent_path());
}

}  // namespace whilst
