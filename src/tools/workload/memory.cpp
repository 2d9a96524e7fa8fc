#include "tools/workload/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

namespace pmukit::workload {
namespace {

constexpr std::string_view kMapping = "map memory for a workload";

/// Sattolo's shuffle, which leaves a single cycle.
template <class Address>
Ring link_ring(Mapping memory, std::size_t nodes, Address address_of) {
  const auto node = [&](std::size_t index) { return reinterpret_cast<void**>(address_of(index)); };
  for (std::size_t index = 0; index < nodes; ++index) *node(index) = node(index);
  std::uint64_t random = 1;
  for (std::size_t index = nodes - 1; index > 0; --index) {
    random = random * 6364136223846793005 + 1442695040888963407;
    std::swap(*node(index), *node((random >> 32) % index));
  }
  return {std::move(memory), nodes, node(0)};
}

}  // namespace

Result<Mapping> fresh_memory(std::size_t bytes, Pages pages) {
  void* address =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) return fail_errno(errno, kMapping, {});
  // This fails only where the kernel has no huge pages at all.
  madvise(address, bytes, pages == Pages::small ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  return Mapping(address, bytes);
}

Result<Ring> Ring::over_lines(std::size_t nodes, std::size_t stride) {
  Mapping memory = PMUKIT_TRY(fresh_memory(nodes * stride, Pages::huge_if_possible));
  std::byte* const first = memory.bytes().data();
  return link_ring(std::move(memory), nodes, [&](std::size_t index) { return first + index * stride; });
}

Result<Ring> Ring::over_pages() {
  // An odd number of pages keeps most views out of step with the aligned runs that TLBs coalesce.
  constexpr std::size_t kRealPages = 61;
  constexpr std::size_t kViews = 512;  // Each uses its own word of the real pages.
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t view_bytes = kRealPages * page;
  const Fd file(memfd_create("pmukit-pages", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(view_bytes)) != 0)
    return fail_errno(errno, kMapping, {});
  Mapping memory = PMUKIT_TRY(fresh_memory(kViews * view_bytes, Pages::small));
  std::byte* const first = memory.bytes().data();
  for (std::size_t view = 0; view < kViews; ++view) {
    if (mmap(first + view * view_bytes, view_bytes, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED | MAP_POPULATE, file.get(), 0) == MAP_FAILED) {
      return fail_errno(errno, kMapping, {});
    }
  }
  return link_ring(std::move(memory), kViews * kRealPages, [&](std::size_t index) {
    return first + index * page + index / kRealPages * sizeof(void*);
  });
}

}  // namespace pmukit::workload
