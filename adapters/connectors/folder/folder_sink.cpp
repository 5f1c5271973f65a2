#include "adapters/connectors/folder/folder_sink.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace whilst {
namespace {

constexpr const char* kStemOfResults = "results";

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
    const bool is_own =
        entry.is_directory()
            ? path.filename().string().find('=') != std::string::npos
            : path.stem() == kStemOfResults && column_format_named(path.extension().string().substr(
                                                   path.has_extension() ? 1 : 0));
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
  }};
}

void FolderSink::open() {
  arrow_library();
  staging_.emplace(disk_,
                   target_.parent_path() / fmt::format(".{}.partial", target_.filename().string()));
  // A run that was killed has left these.
  for (const char* name : {"new", "old"}) remove_all(staging_->path() / name);
  store::make_folders(disk_, staging_->path() / "new");
  files_.emplace(layout_, disk_, staging_->path() / "new",
                 kStemOfResults + std::string(layout_.extension()));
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
