#include "count/own_counters.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <memory>

namespace pmukit::count {
namespace {

/// Numbers the threads that have opened counters on themselves, from 1.
constinit std::atomic<std::uint64_t> last_serial = 0;
constinit thread_local std::uint64_t own_serial = 0;

}  // namespace

Result<ForkWitness> ForkWitness::make() {
  constexpr std::size_t kBytes = 2 * sizeof(void*);
  void* page = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return fail_errno(errno, "map a page", {});
  ForkWitness witness;
  witness.page_ = Mapping(page, kBytes);
  if (madvise(page, kBytes, MADV_WIPEONFORK) != 0) return fail_errno(errno, "have a page wiped on fork", {});
  witness.words()[0] = page;
  return witness;
}

OwnCounters::OwnCounters(ForkWitness witness, bool of_thread) : witness_(std::move(witness)) {
  if (!of_thread) return;
  if (own_serial == 0) own_serial = ++last_serial;
  owner_serial_ = own_serial;
}

OwnCounters::~OwnCounters() {
  if (pages_.empty() || !forked()) return;
  // A child doesn't inherit these mappings, and may have put others at their addresses.
  for (Mapping& page : pages_) std::construct_at(&page);
}

void OwnCounters::map_pages(const PerfBackend& backend, bool only_counters) {
  for (const kernel::Handle& handle : backend.handles()) {
    auto page = handle.map(0);
    if (!page) return pages_.clear();
    pages_.push_back(std::move(*page));
  }
  if (pages_.size() != 1 || !only_counters) return;
  lone_page_ = &kernel::user_page(pages_.front());
  witness_.spare() = owner_;
}

bool OwnCounters::is_foreign() const { return of_thread() && owner_serial_ != own_serial; }

bool OwnCounters::read_pages(Reading* out) const noexcept {
  if (pages_.empty() || owner_ != thread_pointer() || forked()) return false;
  for (const Mapping& page : pages_) {
    if (!kernel::read_user_page(kernel::user_page(page), kernel::ThisCpu{}, *out++)) return false;
  }
  return true;
}

}  // namespace pmukit::count
