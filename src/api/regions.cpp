#include "pmukit/regions.hpp"

#include <unistd.h>

#include "api/memberships.hpp"

namespace pmukit {
namespace api {

Result<Regions> Access::regions(kernel::Kernel& kernel, OwnQuery query) {
  if (query.target.threads.empty()) {
    return fail(ErrorKind::usage, "regions are counted thread by thread", "use Counters for a wider scope");
  }
  return Regions(std::make_shared<RegionTree>(kernel, std::move(query),
                                              PMUKIT_TRY(count::ForkWitness::make()), gettid()));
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

// Under `stat`, each region is a marked one too. The marks are outside, so that their cost isn't counted
// here.

void Regions::enter(std::string_view name) {
  region_begin(name);
  api::enter_region(tree_, name);
}

bool Regions::leave() noexcept {
  const std::optional<std::string_view> left = api::leave_region(tree_, std::nullopt);
  if (left && !left->empty()) {
    region_end(*left);
  } else if (left || tree_->forked()) {
    region_end();
  }
  return left.has_value();
}

bool Regions::leave(std::string_view name) noexcept {
  const bool left = api::leave_region(tree_, name).has_value();
  if (left || tree_->forked()) region_end(name);
  return left;
}

RegionsReport Regions::report() const { return tree_->report(); }

}  // namespace pmukit
