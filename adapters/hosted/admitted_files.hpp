#pragma once

#include "adapters/hosted/parcel.hpp"
#include "engine/exec/ingress.hpp"
#include "engine/exec/open_events.hpp"

namespace whilst::hosted {

/// Reads one input's files, and admits their records as a whole run would: it moves the CTI, judges
/// what is late and pairs edges, which no single key group could.
///
/// Its only state is a position. To resume, it reads that far again and sends nothing.
class AdmittedFiles : private Operator {
 public:
  struct Position {
    /// Events, bad records and the end each count one.
    std::uint64_t records = 0;
    /// Of their texts, so that another file is not taken for this one.
    std::uint64_t fingerprint = 0;

    auto fields() { return std::tie(records, fingerprint); }
  };
  struct Target {
    std::function<void(Entry::Body)> send;
    std::function<void(const Reject&)> reject;
  };

  AdmittedFiles(const Script& script, std::size_t input, FileShare share, Position resumed,
                std::size_t batch_size, Target target);

  /// Reads a batch. Not once the CTI is forever.
  void read();
  Time cti() const { return is_skipping() ? kAlways : admitted_.cti(); }
  Position position() const { return is_skipping() ? resumed_ : position_; }

 private:
  bool is_skipping() const { return position_.records < resumed_.records; }
  void pass(std::string_view record);
  [[noreturn]] void refuse_other_files() const;
  void take(const Entry::Body& body);
  void take_bad(const Entry::BadRecord& bad);
  void send(EventBatch events) const;
  void take_events(const EventBatch& events);
  void on_batch(Port port, const Batch& batch, Output& out) override;
  void on_closes(Port port, const Closes& closes, Output& out) override;
  void on_cti(Port port, Time cti, Output& out) override;
  EventBatch as_events(const Batch& batch) const;

  Target target_;
  InputUse use_;
  std::unique_ptr<FileInput> files_;
  bool is_whole_;
  Position resumed_;
  Position position_;
  Ingress ingress_;
  Output admitted_;
  OpenEvents open_;
  const EventBatch* taking_ = nullptr;
  const Entry::BadRecord* partly_bad_ = nullptr;
};

}  // namespace whilst::hosted
