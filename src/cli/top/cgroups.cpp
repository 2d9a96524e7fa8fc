// The view by cgroup. Each line takes in all that is below its cgroup.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "events/machine/tasks.hpp"
#include "live_count.hpp"
#include "overview.hpp"
#include "source.hpp"
#include "utilisation.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kMostCountedCgroups = 2000;

class CgroupSource final : public Source {
 public:
  explicit CgroupSource(SourceRequest request)
      : request_(std::move(request)),
        target_(request_.query.target.value_or(Target())),
        mount_(tasks::cgroup_mount(request_.platform.machine())) {}

  Result<void> open() {
    for (const std::string& name : target_.cgroups.empty() ? std::vector<std::string>{"/"} : target_.cgroups)
      PMUKIT_TRY(tasks::open_cgroup(request_.platform.machine(), name));
    read_accounts();
    // The accounts are of all CPUs.
    shows_accounts_ = target_.cpus.empty() && std::ranges::any_of(latest_, [](const auto& entry) {
                        return entry.second.cpu_microseconds.has_value();
                      });
    Query& query = request_.query;
    if (names_nothing(query)) {
      if (shows_accounts_ && !request_.sees_everyone) {
        if (const auto refusal = refusal_of_cpus(kernel::live(), request_.platform)) request_.note(*refusal);
        return {};
      }
      if (!shows_accounts_) query.events.emplace_back("cpu-clock");
      if (const auto lack = add_overview(query, By::cgroup, kernel::live(), request_.platform))
        request_.note(*lack);
    }
    query.target = Target{.cpus = target_.cpus, .cgroups = {"/"}};
    query.aggregation = Aggregation::all;
    resolved_ = PMUKIT_TRY(resolve_shared(request_.platform, query));
    PMUKIT_TRY(check_is_divisible(*resolved_, "cgroups"));
    PMUKIT_TRY(count_the_busiest());
    if (count_) counted_columns_.add_columns(count_->results());
    read_accounts();
    return {};
  }

  void add_watched(std::vector<pollfd>& watched) override {
    if (count_) count_->add_watched(watched);
  }

  Result<std::chrono::nanoseconds> attend(std::span<const pollfd> watched, bool paused) override {
    if (count_) count_->attend();
    return Source::attend(watched, paused);
  }

  Result<void> end_interval() override {
    if (count_) count_->end_interval();
    read_accounts();
    make_grid();
    const auto lacks_counters = [&](const auto& entry) {
      return !is_counted(entry.first) && busyness(entry.first) > 0;
    };
    if (!resolved_ || std::ranges::none_of(latest_, lacks_counters)) return {};
    if (const Result<void> counted = count_the_busiest(); !counted) request_.note(counted.error());
    return {};
  }

  Result<Grid> grid(std::size_t /*index*/) override { return grid_; }

  [[nodiscard]] std::optional<Target> target_of(const std::string& chosen) const override {
    return Target{.cpus = target_.cpus, .cgroups = {chosen}};
  }

 private:
  void read_accounts() {
    const auto now = std::chrono::steady_clock::now();
    seconds_ = std::chrono::duration<double>(now - std::exchange(read_at_, now)).count();
    earlier_ = std::exchange(latest_, {});
    if (target_.cgroups.empty()) latest_ = usage::of_cgroups(mount_);
    for (const std::string& name : target_.cgroups) {
      std::optional<usage::Cgroup> cgroup = usage::of_cgroup(format("{}/{}", mount_, name));
      if (!cgroup && name.starts_with('/')) cgroup = usage::of_cgroup(name);
      if (cgroup) latest_[name] = *cgroup;
    }
  }

  /// In percent of one CPU. A cgroup that was made in the interval started from 0.
  [[nodiscard]] std::optional<double> share(const std::string& name,
                                            std::optional<std::uint64_t> usage::Cgroup::*account) const {
    const usage::Cgroup& now = latest_.at(name);
    const auto before = earlier_.find(name);
    const bool is_new = before == earlier_.end() || before->second.inode != now.inode;
    if (!(now.*account)) return std::nullopt;
    return growth(is_new ? 0 : (before->second.*account).value_or(0), (now.*account).value_or(0)) / 1e4 /
           seconds_;
  }

  /// One that keeps no accounts may always be busy.
  [[nodiscard]] double busyness(const std::string& name) const {
    return share(name, &usage::Cgroup::cpu_microseconds).value_or(counted_.size() < most_ ? 1 : 0);
  }

  [[nodiscard]] bool is_counted(const std::string& name) const {
    const auto found = counted_.find(name);
    return found != counted_.end() && found->second == latest_.at(name).inode;
  }

  Result<void> count_the_busiest() {
    std::vector<std::pair<double, std::string>> ranked;
    for (const auto& [name, cgroup] : latest_) ranked.emplace_back(-busyness(name), name);
    std::ranges::sort(ranked);
    count_.reset();
    counted_.clear();
    constexpr int kMostTries = 16;
    for (int tries = 1;; ++tries) {
      // A cgroup may be removed at any moment.
      std::erase_if(ranked, [&](const auto& entry) {
        return !tasks::open_cgroup(request_.platform.machine(), entry.second);
      });
      Target target{.cpus = target_.cpus};
      for (const auto& [rank, name] : std::span(ranked).first(std::min(ranked.size(), most_)))
        target.cgroups.push_back(name);
      if (target.cgroups.empty()) return {};
      Result<std::unique_ptr<LiveCount>> count =
          LiveCount::open(resolved_, target, std::array{Aggregation::all}, request_.note);
      if (count) {
        count_ = std::move(*count);
        for (const std::string& name : target.cgroups) counted_[name] = latest_.at(name).inode;
        return {};
      }
      const bool needs_fewer = count.error().kind == ErrorKind::limit && target.cgroups.size() > 1;
      if (tries == kMostTries || (!needs_fewer && count.error().kind != ErrorKind::bad_input))
        return fail(count.error());
      if (needs_fewer) most_ = target.cgroups.size() / 2;
    }
  }

  void make_grid() {
    grid_ = {.title = "per cgroup", .heading = "CGROUP", .page = "cgroup", .sort = 1, .start = 0};
    grid_.keys = "Enter functions  < > sort  r reverse  up, down choose";
    grid_.labels_come_last = true;
    if (shows_accounts_) grid_.columns = {{"cpu", "%", 6}, {"system", "%", 6}, {"memory", "B", 5}};
    grid_.columns.insert(grid_.columns.end(), counted_columns_.columns.begin(),
                         counted_columns_.columns.end());
    if (grid_.columns.empty()) grid_.sort = 0;
    const Results* results = count_ ? &count_->results() : nullptr;
    std::map<std::string_view, std::size_t> aggregates;
    for (std::size_t i = 0; results != nullptr && i < results->aggregates.size(); ++i)
      aggregates[results->aggregates[i].cgroup] = i;
    for (const auto& [name, cgroup] : latest_) {
      Grid::Line& line = grid_.lines.emplace_back(Grid::Line{utf8::printable(name), {}, name});
      if (shows_accounts_) {
        line.cells = {Grid::Cell::percent(share(name, &usage::Cgroup::cpu_microseconds)),
                      Grid::Cell::percent(share(name, &usage::Cgroup::system_microseconds)),
                      Grid::Cell::amount(cgroup.memory_bytes)};
      }
      if (results != nullptr && is_counted(name) && aggregates.contains(name))
        grid_.add_cells(line, *results, aggregates[name]);
      grid_.add_uncounted(line, "a cgroup is counted from the interval after it is found among the busiest");
    }
  }

  SourceRequest request_;
  Target target_;
  std::string mount_;
  bool shows_accounts_ = false;
  std::map<std::string, usage::Cgroup> earlier_;
  std::map<std::string, usage::Cgroup> latest_;
  std::chrono::steady_clock::time_point read_at_;
  double seconds_ = 0;

  std::shared_ptr<const count::Resolved> resolved_;  // Null if the user may not count, and named nothing.
  std::unique_ptr<LiveCount> count_;
  std::map<std::string, std::uint64_t> counted_;  // With their inodes.
  std::size_t most_ = kMostCountedCgroups;        // Fewer, if the descriptors don't suffice.
  Grid counted_columns_;
  Grid grid_;
};

}  // namespace

Result<std::unique_ptr<Source>> open_cgroups(SourceRequest request) {
  auto source = std::make_unique<CgroupSource>(std::move(request));
  PMUKIT_TRY(source->open());
  return source;
}

}  // namespace pmukit::commands
