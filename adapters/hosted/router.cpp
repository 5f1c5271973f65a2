#include "adapters/hosted/router.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <whilst/runtime.hpp>

#include "engine/store/frames.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst::hosted {
namespace {

constexpr StoredFormat kPositionFormat{"state of a router", "WHILSTRP", 1};

Time cti_of(const std::pair<const std::string, AdmittedFiles>& input) { return input.second.cti(); }

}  // namespace

Router::Router(ScriptSource source, std::size_t groups)
    : script_(std::move(source), {}), groups_(groups) {
  script_.check_key_groups(groups);
}

void Router::set_share(std::size_t input, FileShare share) {
  const InputUse& use = script_.use_of(input);
  if (files_) throw QueryError("give a router its share before it reads");
  if (script_.inputs()[input].files == nullptr || share.number >= share.count)
    throw QueryError(
        fmt::format("input {} has no share {} of {}", quote(use.name), share.number, share.count));
  only_input_ = input;
  share_ = share;
}

void Router::open_files(std::size_t batch_size) {
  const auto reject = [this](const Reject& rejected) { parcels_.push_back({0, rejected}); };
  files_.emplace();
  for (std::size_t input = 0; input < script_.inputs().size(); ++input) {
    const InputUse& use = script_.use_of(input);
    if (script_.inputs()[input].files == nullptr || !use.used ||
        only_input_.value_or(input) != input)
      continue;
    files_->try_emplace(use.name, script_, input, share_, restored_[use.name], batch_size,
                        AdmittedFiles::Target{std::bind_front(&Router::push, this, input), reject});
  }
}

void Router::read(std::size_t records) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    records = std::clamp<std::size_t>(records, 1, RuntimeOptions::kMaxBatchSize);
    if (!files_) open_files(records);
    if (cti() == kForever) return;
    AdmittedFiles& behind = std::ranges::min_element(*files_, {}, cti_of)->second;
    const std::uint64_t before = behind.position().records;
    behind.read();
    records_ += behind.position().records - before;
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

Time Router::cti() const {
  Time least = kForever;
  for (const auto& input : files_.value()) least = std::min(least, cti_of(input));
  return least;
}

std::optional<Parcel> Router::take() {
  if (parcels_.empty()) return std::nullopt;
  Parcel parcel = std::move(parcels_.front());
  parcels_.pop_front();
  return parcel;
}

std::string Router::save() const {
  if (failure_) std::rethrow_exception(failure_);
  if (!parcels_.empty()) throw QueryError("take every parcel before saving the router");
  auto positions = restored_;
  if (files_) {
    for (const auto& [name, files] : *files_) positions[name] = files.position();
  }
  std::string bytes = heading_of(kPositionFormat);
  append_frame(pack(positions), bytes);
  return bytes;
}

void Router::restore(std::string_view bytes) {
  if (files_) throw QueryError("restore a router before it reads");
  restored_ = Unpacker(FrameReader(kPositionFormat, bytes).next()).take<decltype(restored_)>();
}

}  // namespace whilst::hosted
