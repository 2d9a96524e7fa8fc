#include "pmukit/regions.hpp"

#include <algorithm>

#include "api/ledger.hpp"

namespace pmukit {
namespace api {
namespace {

/// The calling thread's track in each ledger that it has entered. The thread's exit hands them in.
class Memberships {
 public:
  /// Null once the thread is exiting, as in the destructor of another thread_local.
  static Memberships* mine() {
    if (ended_) return nullptr;
    thread_local Memberships memberships;
    return &memberships;
  }

  ~Memberships() {
    ended_ = true;
    for (const auto& [ledger, track] : joined_) {
      if (!ledger->forked()) ledger->retire(track);
    }
  }

  [[nodiscard]] Track* find(const std::shared_ptr<Ledger>& wanted) const {
    for (const auto& [ledger, track] : joined_) {
      if (ledger == wanted) return track;
    }
    return nullptr;
  }

  Track& join(const std::shared_ptr<Ledger>& ledger) {
    if (Track* known = find(ledger)) return *known;
    std::erase_if(joined_, [](const auto& membership) { return membership.first->closed(); });
    return *joined_.emplace_back(ledger, &ledger->join()).second;
  }

 private:
  static inline thread_local bool ended_ = false;
  std::vector<std::pair<std::shared_ptr<Ledger>, Track*>> joined_;
};

}  // namespace

Result<Regions> Access::regions(kernel::Kernel& kernel, std::shared_ptr<const Request> request) {
  if (request->scope != Scope::thread) {
    return fail(ErrorKind::usage, "regions are counted thread by thread", "use Counters for a wider scope");
  }
  return Regions(std::make_shared<Ledger>(kernel, std::move(request), PMUKIT_TRY(ForkWitness::make())));
}

}  // namespace api

Result<Regions> Regions::open(std::string_view names, const Options& options) {
  const api::Setting setting = PMUKIT_TRY(api::Setting::open(options, true));
  return api::Access::regions(kernel::live(), PMUKIT_TRY(api::Request::make(setting, names, options)));
}

Regions::~Regions() {
  if (!ledger_) return;
  if (ledger_->forked()) {
    // Another of the parent's threads may have been changing it at the fork, so it can't even be destroyed.
    std::construct_at(&ledger_);
  } else {
    ledger_->close();
  }
}

void Regions::enter(std::string_view name) {
  api::Memberships* memberships = api::Memberships::mine();
  if (memberships == nullptr || ledger_->forked()) return;
  api::Track& track = memberships->join(ledger_);
  api::Account* account = nullptr;
  if (track.uncounted_depth == 0) {
    const auto known = track.current->children.find(name);
    account = known != track.current->children.end() ? known->second : ledger_->open_account(track, name);
  }
  if (account == nullptr) {
    ++track.uncounted_depth;
    return;
  }
  track.current = account;
  track.read(account->entry);
}

bool Regions::leave() noexcept {
  const api::Memberships* memberships = api::Memberships::mine();
  api::Track* track = memberships == nullptr || ledger_->forked() ? nullptr : memberships->find(ledger_);
  if (track == nullptr) return false;
  if (track->uncounted_depth != 0) {
    --track->uncounted_depth;
    return true;
  }
  if (track->current->parent == nullptr) return false;
  track->read(track->now);
  track->current->add_call(track->meter, track->now);
  track->current = track->current->parent;
  return true;
}

RegionsReport Regions::report() const { return ledger_->report(); }

}  // namespace pmukit
