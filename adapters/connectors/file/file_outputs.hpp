#pragma once

#include <deque>

#include "adapters/formats/output_format.hpp"
#include "adapters/formats/reject_line.hpp"
#include "adapters/io/output_file.hpp"
#include "adapters/job/job.hpp"
#include "engine/threads/channel.hpp"

namespace whilst {

/// The outputs of a run that go to files and pipes, which several may share, and its rejects.
class FileOutputs {
 public:
  using Writer = Channel<std::monostate>;
  using OnTemporary = std::function<void(const std::filesystem::path&)>;
  struct Options {
    OutputFile::Mode mode;
    Shape default_shape;
    const Extensions* extensions;
    /// Called before results go to a terminal.
    std::function<void()> before_results{};
    /// Asked before about so many bytes go where they cannot be taken back. If it says no, they
    /// wait in memory for the next that may go.
    std::function<bool(std::size_t bytes)> may_show = [](std::size_t /*bytes*/) { return true; };
  };
  struct FileSink : Sink {
    FileSink(const FileOutputs& its_owner, std::string its_place, OutputFormat its_format)
        : Sink(its_format),
          owner(its_owner),
          place(std::move(its_place)),
          format(std::move(its_format)) {}

    const FileOutputs& owner;
    std::string place;
    OutputFormat format;
    std::unique_ptr<Encoder> encoder;
    OutputFile* file = nullptr;

    Writer* writer = nullptr;  ///< If set, it alone encodes and writes.

    /// It may be made before `open`, but not called.
    Subscriber subscriber() override;
    void write(std::size_t bytes, Executor::Task encode) const;
  };

  explicit FileOutputs(Options options) : options_(std::move(options)) {}

  /// Nothing may write over an input's files, or a script's.
  void protect(const Job& job) { job_ = &job; }

  /// `all` are the run's outputs, so that it knows whether it shares its place.
  std::shared_ptr<FileSink> add(const sql::BoundOutput& output,
                                std::span<const sql::BoundOutput> all);

  /// `on_temporary` is told of each file that is left behind if the process is killed.
  void open(const std::optional<sql::Name>& rejects, const OnTemporary& on_temporary = {});
  /// In place of that, for a reload: it shares the files that the earlier ones have open.
  void open_after(const FileOutputs& earlier, const std::optional<sql::Name>& rejects);
  /// Whether an output, or one of the others, is a pipe with a name. Its reader takes the first
  /// close for its end.
  bool has_named_pipe(std::initializer_list<std::optional<sql::Name>> others) const;
  /// After `open`: one more file, which is committed with the others.
  OutputFile& open_another(const sql::Name& place, const OnTemporary& on_temporary);
  /// Throws what `open` would of a file that is there to be appended to, and changes nothing.
  void check_can_append(const std::filesystem::path& file);
  /// After `open`: from now on each file that has only JSON Lines, delimited text or columns, and
  /// is no terminal, is encoded and written on the pool.
  void write_behind(Executor& pool);
  const std::vector<std::shared_ptr<FileSink>>& sinks() const { return sinks_; }
  /// Once they are open, the rejects among them.
  const std::vector<std::shared_ptr<OutputFile>>& files() const { return files_; }
  bool keeps_rejects() const { return rejects_ != nullptr; }
  /// A Reject, or an Undelivered.
  template <class Record>
  void add_reject(const Record& record) {
    if (rejects_ == nullptr) return;
    const std::string line = reject_line(record);
    append(rejects_->text(), line);
    if (may_flush(*rejects_, line.size())) rejects_->flush_if_full();
  }

  void flush();
  /// Of the files that are appended to, those that have been rotated are begun anew.
  void reopen();
  /// Ends the files, and gives them their names.
  void commit();
  /// The same for the rejects alone, when one of them has failed the run.
  void commit_rejects(const Reject& fatal);

 private:
  bool may_flush(const OutputFile& file, std::size_t bytes) const {
    return file.is_unseen() || options_.may_show(bytes);
  }
  void check_is_no_input(const sql::Name& place) const;
  void check_is_free(const sql::Name& place) const;
  OutputFile& open_file(const std::string& place, const OnTemporary& on_temporary);
  std::shared_ptr<OutputFile> file_at(const std::string& place) const;
  void open_all(const std::optional<sql::Name>& rejects, const OnTemporary& on_temporary,
                const FileOutputs* earlier);

  Options options_;
  /// What each is, and its path.
  const Job* job_ = nullptr;
  std::vector<std::shared_ptr<FileSink>> sinks_;
  mutable KnownPlaces places_;
  std::vector<std::shared_ptr<OutputFile>> files_;
  OutputFile* rejects_ = nullptr;
  std::string rejects_place_;
  std::deque<Writer> writers_;  // Last, so that they stop first.
};

}  // namespace whilst
