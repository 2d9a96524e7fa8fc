#include "api/region_tree.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/format.hpp"

namespace pmukit::api {
namespace {

static_assert(Regions::kMostRegions == count::RegionNames::kMostRegions &&
              Regions::kDeepest == count::RegionNames::kDeepest);

count::ThreadIdentity calling_thread_identity() {
  std::array<char, 16> comm{};
  prctl(PR_GET_NAME, comm.data());
  return {.process = getpid(), .thread = gettid(), .comm = comm.data()};
}

}  // namespace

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

RegionTree::RegionTree(kernel::Kernel& kernel, OwnQuery query, count::ForkWitness witness, int leader,
                       count::MarkerWriter* markers)
    : kernel_(kernel),
      query_(std::move(query)),
      witness_(std::move(witness)),
      leader_(leader),
      markers_(markers),
      uncounted_(*query_.resolved) {
  findings_.outcomes.resize(query_.resolved->members.size());
  for (count::Sum& sum : uncounted_.sums) sum.add_unsupported();
}

void RegionTree::add_note(std::string text) {
  if (std::ranges::count(notes_, text) != 0) return;
  if (markers_ != nullptr) markers_->add_note(text);
  notes_.push_back(std::move(text));
}

void RegionTree::note(std::string text) {
  const std::lock_guard lock(mutex_);
  add_note(std::move(text));
}

void RegionTree::take_findings(const Result<count::Session>& session) {
  count::Outcome refused;
  if (!session) {
    refused.failure = session.error();
    refused.failure->cause.insert(0, "a thread could not open its counters: ");
  }
  for (count::Outcome& outcome : findings_.outcomes) {
    const count::MemberIndex member = findings_.outcomes.index_of(outcome);
    if (count::add_outcome(outcome, session ? session->findings().outcomes[member] : refused) &&
        markers_ != nullptr) {
      markers_->add_outcome(member, outcome);
    }
  }
  if (!session) return;
  for (std::string& note : query_.notes(*session)) add_note(std::move(note));
}

ThreadRegions& RegionTree::join() {
  auto thread = std::make_unique<ThreadRegions>();
  Result<count::Session> session = query_.open(kernel_, true);
  thread->who = calling_thread_identity();
  thread->leads = thread->who.thread == leader_;
  if (markers_ != nullptr) {
    thread->serial = markers_->new_thread();
    thread->who.rank = markers_->rank();
  }
  thread->now.resize(session ? session->snapshot_size() : 1);
  thread->current = &thread->regions.emplace_back(RegionCounts::Place(), 0);
  thread->roots.emplace(count::kNoRegion, thread->current);

  const std::lock_guard lock(mutex_);
  take_findings(session);
  if (session) thread->session.emplace(std::move(*session));
  ThreadRegions& joined = *thread;
  threads_.emplace(&joined, std::move(thread));
  return joined;
}

void RegionTree::follow_leader(ThreadRegions& thread) {
  const count::RegionIndex leader_in = leader_in_.region.load(std::memory_order_relaxed);
  if (leader_in == thread.current->place.leader_in) return;
  auto root = thread.roots.find(leader_in);
  // A thread that has nothing to do with the leader could otherwise come to have each of its regions once for
  // each of the leader's.
  if (root == thread.roots.end() && thread.regions.size() > Regions::kMostRegions)
    root = thread.roots.find(count::kNoRegion);
  if (root == thread.roots.end()) {
    const std::lock_guard lock(mutex_);
    RegionCounts& added = thread.regions.emplace_back(RegionCounts::Place{.leader_in = leader_in}, 0);
    root = thread.roots.emplace(leader_in, &added).first;
  }
  thread.current = root->second;
}

RegionCounts* RegionTree::open_region(ThreadRegions& thread, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const RegionCounts::Place& outer = thread.current->place;
  if ((names_.size() > Regions::kMostRegions || names_[outer.region].depth >= Regions::kDeepest) &&
      !names_.find(outer.region, name)) {
    add_note(format("regions past the first {}, or nested deeper than {}, are not listed",
                    Regions::kMostRegions, Regions::kDeepest));
    return nullptr;
  }
  const count::RegionIndex region = names_.add(outer.region, name);
  RegionCounts& counts = thread.regions.emplace_back(
      RegionCounts::Place{region, outer.leader_in, names_[region].name, thread.current}, thread.now.size());
  if (markers_ != nullptr)
    counts.slot =
        markers_->add_region(*query_.resolved, thread.serial, thread.who, names_, region, outer.leader_in);
  thread.current->children.emplace(counts.place.name, &counts);
  return &counts;
}

void RegionTree::enter(ThreadRegions& thread, std::string_view name) {
  RegionCounts* counts = nullptr;
  if (thread.uncounted_depth == 0) {
    if (!thread.leads && thread.current->place.parent == nullptr) follow_leader(thread);
    const auto known = thread.current->children.find(name);
    counts = known != thread.current->children.end() ? known->second : open_region(thread, name);
  }
  if (counts == nullptr) {
    ++thread.uncounted_depth;
    return;
  }
  thread.current = counts;
  counts->open = true;
  if (counts->slot) counts->slot.begin_call();
  if (thread.leads) leader_in_.region.store(counts->place.region, std::memory_order_relaxed);
  thread.read(counts->entry);
}

std::optional<std::string_view> RegionTree::leave(ThreadRegions& thread,
                                                  std::optional<std::string_view> name) noexcept {
  if (thread.uncounted_depth != 0) {
    --thread.uncounted_depth;
    return "";
  }
  RegionCounts* counts = thread.current;
  while (counts != nullptr && !(counts->open && (!name || name == counts->place.name)))
    counts = counts->place.parent;
  if (counts == nullptr) return std::nullopt;
  thread.read(thread.now);
  counts->add_call(thread.session, thread.now);
  counts->open = false;
  if (counts->slot) {
    const std::uint64_t calls = counts->copy_to(thread.now);
    Times times;
    const count::Totals& totals = load(thread, thread.now, times);
    counts->slot.end_call(calls, times, totals);
  }
  while (!thread.current->open && thread.current->place.parent != nullptr)
    thread.current = thread.current->place.parent;
  if (thread.leads) leader_in_.region.store(thread.current->place.region, std::memory_order_relaxed);
  return counts->place.name;
}

const count::Totals& RegionTree::load(ThreadRegions& thread, const count::Snapshot& readings,
                                      Times& times) const noexcept {
  if (!thread.session) {
    times = {.elapsed = static_cast<double>(readings.front().value) / 1e9};
    return uncounted_;
  }
  thread.session->load(readings);
  times = thread.session->times();
  return thread.session->totals({});
}

count::ThreadTotals RegionTree::totals_of(ThreadRegions& thread) const {
  count::ThreadTotals out{thread.who};
  out.regions.reserve(thread.regions.size());
  count::Snapshot readings(thread.now.size());
  for (const RegionCounts& counts : thread.regions) {
    if (counts.place.parent == nullptr) continue;
    count::RegionTotals& totals = out.regions.emplace_back(
        count::RegionTotals{counts.place.region, counts.place.leader_in, counts.copy_to(readings)});
    if (totals.calls == 0) continue;
    totals.threads = 1;
    totals.counts = load(thread, readings, totals.times);
  }
  return out;
}

void RegionTree::add_unlisted(count::ThreadTotals thread) {
  count::follow_leader(names_, thread);
  for (const count::RegionTotals& more : thread.regions) {
    const count::RegionTotals none{more.region, more.leader_in};
    unlisted_.try_emplace({more.leader_in, more.region}, none).first->second.add(more, false);
  }
  add_note(
      format("threads that exited after the first {} are added up, and not listed", Regions::kMostThreads));
}

void RegionTree::retire(ThreadRegions* thread) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  if (thread->leads) leader_in_.region.store(count::kNoRegion, std::memory_order_relaxed);
  if (markers_ == nullptr) {
    count::ThreadTotals totals = totals_of(*thread);
    retired_.size() < Regions::kMostThreads ? retired_.push_back(std::move(totals))
                                            : add_unlisted(std::move(totals));
  }
  threads_.erase(thread);
}

void RegionTree::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  threads_.clear();
  retired_.clear();
  unlisted_.clear();
  names_ = {};
}

RegionsReport RegionTree::report() {
  if (forked()) return {.notes = {kOpenedBeforeFork}};
  std::unique_lock lock(mutex_);
  std::vector<count::ThreadTotals> threads = retired_;
  for (const auto& [address, thread] : threads_) threads.push_back(totals_of(*thread));
  count::ThreadTotals& unlisted = threads.emplace_back();
  for (const auto& [place, totals] : unlisted_) unlisted.regions.push_back(totals);
  RegionsReport result{.notes = notes_};
  count::RegionNames names = names_;
  const count::Findings findings = findings_;
  lock.unlock();

  for (count::RegionSummary& summary :
       count::summarize(*query_.resolved, findings, query_.reported, std::move(names), std::move(threads))) {
    const count::RegionValues& all = summary.all;
    RegionReport& region =
        result.regions.emplace_back(RegionReport{summary.name, summary.path, summary.depth, all.calls,
                                                 all.threads, all.seconds, query_.report(all.values)});
    region.spread_of_seconds = summary.spread_of_seconds;
    for (const Value& value : all.values) region.spreads.push_back(value.spread);
    region.per_thread.reserve(summary.per_thread.size());
    for (auto& [who, own] : summary.per_thread)
      region.per_thread.push_back(
          {who.thread, std::move(who.comm), own.calls, own.seconds, query_.report(own.values)});
  }
  return result;
}

}  // namespace pmukit::api
