#include "api/region_tree.hpp"

#include <sched.h>

#include <algorithm>

#include "base/format.hpp"
#include "count/evaluator.hpp"

namespace pmukit::api {

// A sequence lock. Its words are released and acquired one by one, which keeps them between the two counts.
count::Reading RegionCounts::reading(std::size_t i) const noexcept {
  const auto word = [&](std::size_t n) {
    return words_[i * kWordsPerReading + n].load(std::memory_order_acquire);
  };
  return {word(0), word(1), word(2), word(3) != 0};
}

void RegionCounts::add_call(const std::optional<count::Session>& session,
                            const count::Snapshot& exit) noexcept {
  const std::uint64_t sequence = sequence_.load(std::memory_order_relaxed);
  sequence_.store(sequence + 1, std::memory_order_relaxed);
  auto word = words_.begin();
  for (std::size_t i = 0; i < exit.size(); ++i) {
    const count::Reading sum = session ? session->advanced(i, reading(i), entry[i], exit[i])
                                       : count::advanced(reading(i), entry[i], exit[i], false);
    for (const std::uint64_t value : {sum.value, sum.enabled, sum.running, std::uint64_t{sum.lost}})
      word++->store(value, std::memory_order_release);
  }
  sequence_.store(sequence + 2, std::memory_order_release);
}

std::uint64_t RegionCounts::copy_to(count::Snapshot& total) const {
  for (;; sched_yield()) {
    const std::uint64_t sequence = sequence_.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < total.size(); ++i) total[i] = reading(i);
    if (sequence % 2 == 0 && sequence == sequence_.load(std::memory_order_relaxed)) return sequence / 2;
  }
}

RegionTree::RegionTree(kernel::Kernel& kernel, OwnQuery query, count::ForkWitness witness)
    : kernel_(kernel), query_(std::move(query)), witness_(std::move(witness)), nodes_(1), retired_(1) {
  findings_.outcomes.resize(query_.resolved->members.size());
}

void RegionTree::take_findings(const Result<count::Session>& session) {
  for (count::Outcome& outcome : findings_.outcomes) {
    if (!session) {
      outcome.failure = session.error();
      outcome.failure->cause.insert(0, "a thread could not open its counters: ");
      continue;
    }
    const count::Outcome& own = session->findings().outcomes[findings_.outcomes.index_of(outcome)];
    outcome.opened += own.opened;
    outcome.system_wide = own.system_wide;
    if (own.failure) outcome.failure = own.failure;
  }
  for (std::string& note : session ? query_.notes(*session) : std::vector<std::string>()) {
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(std::move(note));
  }
}

ThreadRegions& RegionTree::join() {
  auto thread = std::make_unique<ThreadRegions>();
  Result<count::Session> session = query_.open(kernel_, true);
  thread->now.resize(session ? session->snapshot_size() : 1);
  thread->current = &thread->regions.emplace_back(0, nullptr, thread->now.size());

  const std::lock_guard lock(mutex_);
  take_findings(session);
  if (session) thread->session.emplace(std::move(*session));
  ThreadRegions& joined = *thread;
  threads_.emplace(&joined, std::move(thread));
  return joined;
}

RegionCounts* RegionTree::open_region(ThreadRegions& thread, std::string_view name) {
  const std::lock_guard lock(mutex_);
  Node& parent = nodes_[thread.current->region];
  auto known = parent.by_name.find(name);
  if (known == parent.by_name.end()) {
    if (nodes_.size() > Regions::kMostRegions || parent.depth >= Regions::kDeepest) {
      overflowed_ = true;
      return nullptr;
    }
    retired_.resize(nodes_.size() + 1);
    nodes_.push_back({std::string(name), parent.depth + 1});
    parent.children.push_back(nodes_.size() - 1);
    known = parent.by_name.emplace(nodes_.back().name, nodes_.size() - 1).first;
  }
  RegionCounts& counts = thread.regions.emplace_back(known->second, thread.current, thread.now.size());
  thread.current->children.emplace(known->first, &counts);
  return &counts;
}

void RegionTree::add_thread(ThreadRegions& thread, std::vector<Totals>& totals) const {
  count::Snapshot readings(thread.now.size());
  for (const RegionCounts& counts : thread.regions) {
    const std::uint64_t calls = counts.copy_to(readings);
    if (calls == 0) continue;
    Totals& total = totals[counts.region];
    total.calls += calls;
    count::Totals& sums = total.counts ? *total.counts : total.counts.emplace(*query_.resolved);
    if (++total.threads == 1) total.times = {.user = 0, .system = 0};
    Times times{.elapsed = static_cast<double>(readings.front().value) / 1e9};
    if (thread.session) {
      thread.session->load(readings);
      times = thread.session->times();
      sums += thread.session->totals({});
    } else {
      for (count::Sum& sum : sums.sums) sum.add_unsupported();
    }
    const auto add = [](std::optional<double> a, std::optional<double> b) {
      return a && b ? std::optional(*a + *b) : std::nullopt;
    };
    total.times = {total.times.elapsed + times.elapsed, add(total.times.user, times.user),
                   add(total.times.system, times.system)};
  }
}

void RegionTree::retire(ThreadRegions* thread) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  add_thread(*thread, retired_);
  threads_.erase(thread);
}

void RegionTree::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  threads_.clear();
  retired_.clear();
  nodes_.clear();
}

Report RegionTree::report_of(const Totals& total) const {
  if (!total.counts) return query_.blank_report("no call of it has finished");
  std::vector<Value> values(query_.reported.size());
  count::Evaluator(*query_.resolved, findings_, *total.counts, total.times, {}).fill(query_.reported, values);
  for (std::size_t i = 0; i < values.size() && total.threads > 1; ++i) {
    if (findings_.subject_of(query_.resolved->outputs[query_.reported[i]]).system_wide)
      values[i] = {.reason = "it counts the whole machine, so several threads' counts can't be added"};
  }
  return query_.report(values);
}

void RegionTree::list_inside(const Node& node, const std::string& prefix, std::vector<Totals>& totals,
                             RegionsReport& out) const {
  for (const std::size_t child : node.children) {
    const Totals& total = totals[child];
    const std::string path = prefix + nodes_[child].name;
    out.regions.push_back({nodes_[child].name, path, node.depth, total.calls, total.threads,
                           total.times.elapsed, report_of(total)});
    list_inside(nodes_[child], path + '/', totals, out);
  }
}

RegionsReport RegionTree::report() {
  if (forked()) return {.notes = {kOpenedBeforeFork}};
  const std::lock_guard lock(mutex_);
  std::vector<Totals> totals = retired_;
  for (const auto& [address, thread] : threads_) add_thread(*thread, totals);
  RegionsReport result{.notes = notes_};
  if (overflowed_) {
    result.notes.push_back(format("regions past the first {}, or nested deeper than {}, are not listed",
                                  Regions::kMostRegions, Regions::kDeepest));
  }
  list_inside(nodes_.front(), "", totals, result);
  return result;
}

}  // namespace pmukit::api
