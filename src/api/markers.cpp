// Regions that are counted for `pmukit stat`, with the events of its command line.
#include <unistd.h>

#include <cstdlib>

#include "api/memberships.hpp"
#include "base/format.hpp"

namespace pmukit {
namespace api {
namespace {

/// A process's state. It is never destroyed, since other threads may mark regions during the exit.
struct Markers {
  std::optional<count::MarkerWriter> file;
  std::shared_ptr<RegionTree> tree;   // Null if nothing is counted.
  std::atomic<bool> misused = false;  // A note says so already.
  const Markers* parents = nullptr;   // In a forked child. The fork may have caught it in mid-change.
};

constinit std::atomic<Markers*> process_markers = nullptr;

Result<std::shared_ptr<RegionTree>> open_marker_tree(count::MarkerWriter& file) {
  const count::MarkerRequest request = PMUKIT_TRY(file.request());
  if (!request.refusal.empty()) return fail(ErrorKind::unsupported, request.refusal);
  const Platform platform = PMUKIT_TRY(Platform::open(request.platform));
  OwnQuery query{.resolved = std::make_shared<const count::Resolved>(PMUKIT_TRY(request.resolve(platform))),
                 .target = Target::calling_thread(),
                 .user_reads = true};
  count::ForkWitness witness = PMUKIT_TRY(count::ForkWitness::make());
  return std::make_shared<RegionTree>(kernel::live(), std::move(query), std::move(witness), getpid(), &file);
}

/// Threads that race here each make one, and all but one are dropped: a lock could be held across a fork.
[[gnu::noinline]] Markers& open_markers(Markers* parents) {
  auto made = std::make_unique<Markers>();
  made->parents = parents;
  if (const char* address = secure_getenv(count::kMarkerVariable))
    made->file = count::MarkerWriter::attach(address);
  if (std::optional<count::MarkerWriter>& file = made->file) {
    if (Result<std::shared_ptr<RegionTree>> tree = open_marker_tree(*file)) {
      made->tree = std::move(*tree);
    } else {
      file->add_note("the command marks regions, which are not counted: " + tree.error().message());
    }
  }
  Markers* current = parents;
  return process_markers.compare_exchange_strong(current, made.get()) ? *made.release() : *current;
}

void end_marked(std::optional<std::string_view> name) noexcept {
  Markers* markers = process_markers.load(std::memory_order_acquire);
  if (markers == nullptr || !markers->tree || leave_region(markers->tree, name)) return;
  // A forked child may end what its parent began.
  if (markers->parents != nullptr || markers->tree->forked() || markers->misused.exchange(true)) return;
  try {
    markers->tree->note(format("a thread ended {} that it had not begun",
                               name ? format("a region '{}'", *name) : "a region"));
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace
}  // namespace api

void region_begin(std::string_view name) noexcept {
  api::Markers* markers = api::process_markers.load(std::memory_order_acquire);
  if (markers != nullptr && !markers->tree) return;
  try {
    if (markers == nullptr || markers->tree->forked()) markers = &api::open_markers(markers);
    if (markers->tree) api::enter_region(markers->tree, name);
  } catch (const std::bad_alloc&) {
    return;  // Its end is then noted as one without a beginning.
  }
}

void region_end() noexcept { api::end_marked(std::nullopt); }

void region_end(std::string_view name) noexcept { api::end_marked(name); }

}  // namespace pmukit
