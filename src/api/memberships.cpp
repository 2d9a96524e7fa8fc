#include "api/memberships.hpp"

#include <algorithm>

namespace pmukit::api {
namespace {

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

void enter_region(const std::shared_ptr<RegionTree>& tree, std::string_view name) {
  Memberships* memberships = Memberships::mine();
  if (memberships != nullptr && !tree->forked()) tree->enter(memberships->join(tree), name);
}

std::optional<std::string_view> leave_region(const std::shared_ptr<RegionTree>& tree,
                                             std::optional<std::string_view> name) noexcept {
  const Memberships* memberships = Memberships::mine();
  ThreadRegions* thread = memberships == nullptr || tree->forked() ? nullptr : memberships->find(tree);
  return thread != nullptr ? tree->leave(*thread, name) : std::nullopt;
}

}  // namespace pmukit::api
