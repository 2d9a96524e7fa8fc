#include "api/meter.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "base/format.hpp"

namespace pmukit::api {
namespace {

constexpr std::size_t tool_slot(ToolEvent tool) { return static_cast<std::size_t>(tool) - 1; }

count::Reading tool_reading(std::chrono::nanoseconds time, bool lost = false) {
  return {.value = static_cast<std::uint64_t>(time.count()), .lost = lost};
}

std::chrono::nanoseconds as_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

count::Scope scope_of(Scope scope) {
  if (scope == Scope::thread) return count::Scope::calling_thread();
  return scope == Scope::process ? count::Scope{.processes = {0}} : count::Scope::system();
}

bool wants_pages(const Request& request) {
  const auto suits = [&](const Event& event) {
    return event.kind == EventKind::tool || kernel::suits_user_reads(request.platform.machine(), event);
  };
  return request.user_reads && request.scope == Scope::thread &&
         std::all_of(request.plan.events.begin(), request.plan.events.end(), suits);
}

}  // namespace

count::Reading clock_reading() { return tool_reading(std::chrono::steady_clock::now().time_since_epoch()); }

double seconds_in(const count::Reading& time) {
  return std::chrono::duration<double>(std::chrono::nanoseconds(time.value)).count();
}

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

Result<Meter> Meter::open(kernel::Kernel& kernel, std::shared_ptr<const Request> request, bool timed) {
  const bool paged = wants_pages(*request);
  count::Options options;
  if (request->scope == Scope::process) options.inherit = count::Options::Inherit::threads;
  if (paged) options.adjust = kernel::ask_for_user_reads;

  Meter meter;
  meter.witness_ = PMUKIT_TRY(ForkWitness::make());
  meter.set_ = PMUKIT_TRY(
      count::CounterSet::open(kernel, request->platform, request->plan, scope_of(request->scope), options));
  meter.tally_ =
      PMUKIT_TRY(count::Tally::make(request->platform.machine(), request->plan, meter.set_, count::Per::all));
  meter.owner_ = this_thread();
  meter.cells_ = meter.set_.cells().size();
  meter.loaded_.resize(meter.size());
  meter.timed_ = timed || !request->metrics.empty() || request->has(ToolEvent::duration_time);
  meter.cpu_timed_ = request->has(ToolEvent::user_time) || request->has(ToolEvent::system_time);
  meter.request_ = std::move(request);
  // A page that is mapped while its counter runs may start with an offset that lacks the register's sign.
  if (paged) meter.map_pages();
  meter.set_.start();
  return meter;
}

Meter::~Meter() {
  if (pages_.empty() || !forked()) return;
  // A child doesn't inherit these mappings, and may have put others at their addresses.
  for (Mapping& page : pages_) std::construct_at(&page);
}

void Meter::map_pages() {
  for (std::size_t cell = 0; cell < cells_; ++cell) {
    auto page = set_.handle(cell).map(0);
    if (!page) return pages_.clear();
    pages_.push_back(std::move(*page));
  }
  if (cells_ != 1 || timed_ || cpu_timed_) return;
  lone_page_ = &kernel::user_page(pages_.front());
  witness_.spare() = owner_;
}

bool Meter::try_pages(count::Reading* out) const noexcept {
  if (pages_.empty() || owner_ != this_thread() || forked()) return false;
  for (const Mapping& page : pages_) {
    if (!kernel::read_user_page(kernel::user_page(page), kernel::ThisCpu{}, *out++)) return false;
  }
  return true;
}

void Meter::read(count::Reading* out) {
  if (forked()) [[unlikely]] {
    std::fill_n(out, size(), count::Reading{.lost = true});
    return;
  }
  if (timed_ || cpu_timed_) read_tools(out + cells_);
  // Last, as a tail call: after a system call, the CPU mispredicts each return that was pending.
  if (!try_pages(out)) set_.read({out, cells_});
}

void Meter::read_tools(count::Reading* out) const noexcept {
  out[tool_slot(ToolEvent::duration_time)] = clock_reading();
  if (!cpu_timed_) return;
  const bool of_thread = request_->scope == Scope::thread;
  const bool lost = of_thread && owner_ != this_thread();
  rusage usage{};
  getrusage(of_thread ? RUSAGE_THREAD : RUSAGE_SELF, &usage);
  out[tool_slot(ToolEvent::user_time)] = tool_reading(as_duration(usage.ru_utime), lost);
  out[tool_slot(ToolEvent::system_time)] = tool_reading(as_duration(usage.ru_stime), lost);
}

void Meter::load(std::span<const count::Reading> total) noexcept {
  std::copy(total.begin(), total.end(), loaded_.begin());
  const std::span<count::Reading> change(loaded_.data(), cells_);
  set_.difference({}, total.first(cells_), change);
  tally_.update(set_, change);
}

count::Sum Meter::sum(const Column& column) const noexcept {
  const Event& event = request_->event_of(column);
  if (event.kind != EventKind::tool) return tally_.sum(0, column.places);
  count::Sum time;
  time.add(loaded_[cells_ + tool_slot(static_cast<ToolEvent>(event.config[0]))]);
  return time;
}

std::string Meter::reason(const Column& column, const count::Sum& sum) const {
  if (request_->event_of(column).kind != EventKind::tool) return tally_.reason(sum, column.places);
  return sum.lost() == 0 ? "" : "only the counted thread can read its own CPU time";
}

double Meter::seconds() const { return seconds_in(loaded_[cells_ + tool_slot(ToolEvent::duration_time)]); }

std::vector<std::string> Meter::notes() const {
  std::vector<std::string> notes;
  for (const Error& note : set_.notes()) notes.push_back(note.message());
  const auto items =
      std::span(request_->columns)
          .first(request_->first_column.empty() ? request_->columns.size() : request_->first_column.front());
  for (const Column& column : items) {
    const Event& event = request_->event_of(column);
    if (set_.outcome(column.places.front()).system_wide)
      notes.push_back(format("{} counts the whole machine's work", event.label));
    const std::string_view doubt = event.row ? event.row->attribute("Unverified") : "";
    if (!doubt.empty()) notes.push_back(format("{}: it may count something else: {}", event.label, doubt));
  }
  return notes;
}

}  // namespace pmukit::api
