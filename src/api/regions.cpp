#include "pmukit/regions.hpp"

#include <algorithm>

#include "api/region_tree.hpp"

namespace pmukit {
namespace api {
namespace {

/// The calling thread's regions in each tree that it has entered. The thread's exit hands them in.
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
    for (const auto& [tree, thread] : joined_) {
      if (!tree->forked()) tree->retire(thread);
    }
  }

  [[nodiscard]] ThreadRegions* find(const std::shared_ptr<RegionTree>& wanted) const {
    for (const auto& [tree, thread] : joined_) {
      if (tree == wanted) return thread;
    }
    return nullptr;
  }

  ThreadRegions& join(const std::shared_ptr<RegionTree>& tree) {
    if (ThreadRegions* known = find(tree)) return *known;
    std::erase_if(joined_, [](const auto& membership) { return membership.first->closed(); });
    return *joined_.emplace_back(tree, &tree->join()).second;
  }

 private:
  static inline thread_local bool ended_ = false;
  std::vector<std::pair<std::shared_ptr<RegionTree>, ThreadRegions*>> joined_;
};

}  // namespace

Result<Regions> Access::regions(kernel::Kernel& kernel, OwnQuery query) {
  if (query.target.threads.empty()) {
    return fail(ErrorKind::usage, "regions are counted thread by thread", "use Counters for a wider scope");
  }
  return Regions(
      std::make_shared<RegionTree>(kernel, std::move(query), PMUKIT_TRY(count::ForkWitness::make())));
}

}  // namespace api

Result<Regions> Regions::open(std::string_view names, const Options& options) {
  const api::Setting setting = PMUKIT_TRY(api::Setting::open(options, true));
  return api::Access::regions(kernel::live(), PMUKIT_TRY(api::OwnQuery::make(setting, names, options)));
}

Regions::~Regions() {
  if (!tree_) return;
  if (tree_->forked()) {
    // Another of the parent's threads may have been changing it at the fork, so it can't even be destroyed.
    std::construct_at(&tree_);
  } else {
    tree_->close();
  }
}

void Regions::enter(std::string_view name) {
  api::Memberships* memberships = api::Memberships::mine();
  if (memberships == nullptr || tree_->forked()) return;
  api::ThreadRegions& thread = memberships->join(tree_);
  api::RegionCounts* counts = nullptr;
  if (thread.uncounted_depth == 0) {
    const auto known = thread.current->children.find(name);
    counts = known != thread.current->children.end() ? known->second : tree_->open_region(thread, name);
  }
  if (counts == nullptr) {
    ++thread.uncounted_depth;
    return;
  }
  thread.current = counts;
  thread.read(counts->entry);
}

bool Regions::leave() noexcept {
  const api::Memberships* memberships = api::Memberships::mine();
  api::ThreadRegions* thread = memberships == nullptr || tree_->forked() ? nullptr : memberships->find(tree_);
  if (thread == nullptr) return false;
  if (thread->uncounted_depth != 0) {
    --thread->uncounted_depth;
    return true;
  }
  if (thread->current->parent == nullptr) return false;
  thread->read(thread->now);
  thread->current->add_call(thread->session, thread->now);
  thread->current = thread->current->parent;
  return true;
}

RegionsReport Regions::report() const { return tree_->report(); }

}  // namespace pmukit
