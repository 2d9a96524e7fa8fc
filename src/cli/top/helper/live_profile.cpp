#include "cli/top/helper/live_profile.hpp"

#include <algorithm>

namespace pmukit::commands {
namespace {

/// Records wait for the end of their interval, up to this much.
constexpr std::size_t kMostWaitingBytes = std::size_t{32} << 20;

void add_distinct(std::vector<std::string>& texts, std::span<const std::string> more) {
  for (const std::string& text : more) {
    if (std::ranges::count(texts, text) == 0) texts.push_back(text);
  }
}

}  // namespace

LiveProfile::LiveProfile(record::Sampler sampler)
    : sampler_(std::move(sampler)),
      profile_{{.keys = {profile::Key::symbol, profile::Key::dso}, .stacks = true}} {}

Result<std::unique_ptr<LiveProfile>> LiveProfile::open(record::Sampler sampler) {
  auto live = std::make_unique<LiveProfile>(std::move(sampler));
  PMUKIT_TRY(live->recorder_.start_tracking());
  PMUKIT_TRY(live->begin_stream());
  live->profile_.match_events(live->recorder_.events());
  PMUKIT_TRY(live->recorder_.start_sampling());
  return live;
}

Result<void> LiveProfile::begin_stream() {
  // Reading a large binary's debug information would hold up the screen, and lose samples.
  stream_ = PMUKIT_TRY(profile::SampleStream::open(perfdata::Reader::of_live(recorder_.events()),
                                                   profile_.frames, {.naming = {.inlines = false}}));
  recorder_.begin_file({});
  return {};
}

Result<std::chrono::nanoseconds> LiveProfile::drain(bool keeps_samples) {
  const std::chrono::nanoseconds patience = PMUKIT_TRY(recorder_.drain());
  if (recorder_.unwritten_bytes() < kMostWaitingBytes) return patience;
  if (keeps_samples) {
    PMUKIT_TRY(add_records());
    return patience;
  }
  if (!replaced_stream_) replaced_stream_ = std::move(stream_);
  recorder_.take_unwritten();
  PMUKIT_TRY(begin_stream());
  return patience;
}

Result<void> LiveProfile::add_records() {
  if (std::exchange(has_ended_interval_, false)) {
    profile_.stacks = {};
    profile_.weights.clear();
    profile_.notes.clear();
    for (profile::Event& event : profile_.events) event.total = event.truncated = {};
    hits_.assign(profile_.events.size(), {});
    losses_.clear();
    replaced_stream_.reset();
  }
  add_distinct(losses_, PMUKIT_TRY(stream_->feed(recorder_.take_unwritten())));
  PMUKIT_TRY(profile_.add(*stream_,
                          [&](const profile::Sample&, profile::StackId stack, const profile::Weight& weight) {
                            hits_[profile_.event_of(stack)][&stream_->location()] += weight;
                          }));
  if (!stream_->is_overgrown() || replaced_stream_) return {};
  replaced_stream_ = std::move(stream_);
  return begin_stream();
}

Result<void> LiveProfile::end_interval() {
  PMUKIT_TRY(recorder_.drain());
  PMUKIT_TRY(add_records());
  has_ended_interval_ = true;
  return {};
}

std::vector<std::string> LiveProfile::remarks() const {
  std::vector<std::string> remarks = losses_;
  for (const Error& gap : recorder_.gaps()) add_distinct(remarks, std::array{gap.message()});
  add_distinct(remarks, profile_.notes);
  return remarks;
}

}  // namespace pmukit::commands
