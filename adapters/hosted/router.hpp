#pragma once

#include "adapters/hosted/admitted_files.hpp"

namespace whilst::hosted {

/// Makes parcels of what the host feeds, and of the script's files.
class Router {
 public:
  Router(ScriptSource source, std::size_t groups);

  const Script& script() const { return script_; }
  std::size_t groups() const { return groups_; }

  void push(std::size_t input, Entry::Body body) {
    route(script_, groups_, input, std::move(body), parcels_);
  }
  /// Before `read`: it reads that input alone, and only that share of its files.
  void set_share(std::size_t input, FileShare share);
  /// From the files that are furthest behind. The first call settles the size of a batch.
  void read(std::size_t records);
  Time cti() const;
  std::uint64_t records() const { return records_; }
  std::optional<Parcel> take();

  std::string save() const;
  void restore(std::string_view bytes);

 private:
  void open_files(std::size_t batch_size);

  Script script_;
  std::size_t groups_;
  std::deque<Parcel> parcels_;
  std::optional<std::size_t> only_input_;
  FileShare share_;
  /// These two are by the input's name.
  std::map<std::string, AdmittedFiles::Position> restored_;
  std::optional<std::map<std::string, AdmittedFiles>> files_;
  std::uint64_t records_ = 0;
  std::exception_ptr failure_;
};

}  // namespace whilst::hosted
