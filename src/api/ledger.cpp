#include "api/ledger.hpp"

#include <sched.h>

#include <algorithm>

#include "base/format.hpp"

namespace pmukit::api {

// A sequence lock. Its words are released and acquired one by one, which keeps them between the two counts.
count::Reading Account::reading(std::size_t i) const noexcept {
  const auto word = [&](std::size_t n) {
    return words_[i * kWordsPerReading + n].load(std::memory_order_acquire);
  };
  return {word(0), word(1), word(2), word(3) != 0};
}

void Account::add_call(const std::optional<Meter>& meter, const Readings& exit) noexcept {
  const std::uint64_t sequence = sequence_.load(std::memory_order_relaxed);
  sequence_.store(sequence + 1, std::memory_order_relaxed);
  auto word = words_.begin();
  for (std::size_t i = 0; i < exit.size(); ++i) {
    const count::Reading sum = advanced(reading(i), entry[i], exit[i], meter && meter->is_level(i));
    for (const std::uint64_t value : {sum.value, sum.enabled, sum.running, std::uint64_t{sum.lost}})
      word++->store(value, std::memory_order_release);
  }
  sequence_.store(sequence + 2, std::memory_order_release);
}

std::uint64_t Account::copy_to(Readings& total) const {
  for (;; sched_yield()) {
    const std::uint64_t sequence = sequence_.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < total.size(); ++i) total[i] = reading(i);
    if (sequence % 2 == 0 && sequence == sequence_.load(std::memory_order_relaxed)) return sequence / 2;
  }
}

Ledger::Ledger(kernel::Kernel& kernel, std::shared_ptr<const Request> request, ForkWitness witness)
    : kernel_(kernel), request_(std::move(request)), witness_(std::move(witness)), tree_(1), retired_(1) {}

void Ledger::note(std::string text) {
  if (std::find(notes_.begin(), notes_.end(), text) == notes_.end()) notes_.push_back(std::move(text));
}

Track& Ledger::join() {
  auto track = std::make_unique<Track>();
  if (Result<Meter> meter = Meter::open(kernel_, request_, true)) {
    track->now.resize(track->meter.emplace(std::move(*meter)).size());
  } else {
    track->now.resize(1);
    track->failure = "a thread could not open its counters: " + meter.error().message();
  }
  track->current = &track->accounts.emplace_back(0, nullptr, track->now.size());

  const std::lock_guard lock(mutex_);
  if (track->meter) {
    for (std::string& text : track->meter->notes()) note(std::move(text));
  }
  Track& joined = *track;
  tracks_.emplace(&joined, std::move(track));
  return joined;
}

Account* Ledger::open_account(Track& track, std::string_view name) {
  const std::lock_guard lock(mutex_);
  Node& parent = tree_[track.current->region];
  auto known = parent.by_name.find(name);
  if (known == parent.by_name.end()) {
    if (tree_.size() > Regions::kMostRegions || parent.depth >= Regions::kDeepest) {
      overflowed_ = true;
      return nullptr;
    }
    retired_.resize(tree_.size() + 1);
    tree_.push_back({std::string(name), parent.depth + 1});
    parent.children.push_back(tree_.size() - 1);
    known = parent.by_name.emplace(tree_.back().name, tree_.size() - 1).first;
  }
  Account& account = track.accounts.emplace_back(known->second, track.current, track.now.size());
  track.current->children.emplace(known->first, &account);
  return &account;
}

void Ledger::add_track(Track& track, std::vector<Totals>& totals) const {
  Readings readings(track.now.size());
  for (const Account& account : track.accounts) {
    const std::uint64_t calls = account.copy_to(readings);
    if (calls == 0) continue;
    Totals& total = totals[account.region];
    total.calls += calls;
    ++total.threads;
    total.columns.resize(request_->columns.size());
    if (track.meter) track.meter->load(readings);
    total.seconds += track.meter ? track.meter->seconds() : seconds_in(readings.front());
    for (std::size_t i = 0; i < total.columns.size(); ++i) {
      ColumnTotal& column = total.columns[i];
      if (!track.meter) {
        column.sum.add_unsupported();
        column.reason = track.failure;
        continue;
      }
      const count::Sum part = track.meter->sum(request_->columns[i]);
      const bool missed_earlier = column.sum.unsupported() != 0;
      column.sum += part;
      if (!missed_earlier) column.reason = track.meter->reason(request_->columns[i], column.sum);
    }
  }
}

void Ledger::retire(Track* track) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  add_track(*track, retired_);
  tracks_.erase(track);
}

void Ledger::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  tracks_.clear();
  retired_.clear();
  tree_.clear();
}

void Ledger::list_inside(const Node& node, const std::string& prefix, std::vector<Totals>& totals,
                         RegionsReport& out) const {
  for (const std::size_t child : node.children) {
    Totals& total = totals[child];
    for (std::size_t i = 0; i < total.columns.size() && total.threads > 1; ++i) {
      if (request_->event_of(request_->columns[i]).pmu->kind == PmuKind::uncore)
        total.columns[i] = {.reason =
                                "it counts the whole machine, so several threads' counts can't be added"};
    }
    const std::string path = prefix + tree_[child].name;
    out.regions.push_back({tree_[child].name, path, node.depth, total.calls, total.threads, total.seconds,
                           total.calls == 0 ? request_->blank_report("no call of it has finished")
                                            : request_->report(total.columns, total.seconds)});
    list_inside(tree_[child], path + '/', totals, out);
  }
}

RegionsReport Ledger::report() {
  if (forked()) return {.notes = {kOpenedBeforeFork}};
  const std::lock_guard lock(mutex_);
  std::vector<Totals> totals = retired_;
  for (const auto& [address, track] : tracks_) add_track(*track, totals);
  RegionsReport result{.notes = notes_};
  if (overflowed_) {
    result.notes.push_back(format("regions past the first {}, or nested deeper than {}, are not listed",
                                  Regions::kMostRegions, Regions::kDeepest));
  }
  list_inside(tree_.front(), "", totals, result);
  return result;
}

}  // namespace pmukit::api
