#include "agent.hpp"

#include <algorithm>
#include <cstring>

#include "base/format.hpp"

namespace pmukit::pmda {
namespace {

constexpr unsigned kFirstCluster = 2;  // Of the table's entries. 0 has version and active; 1, derived.active.
constexpr unsigned kCgroupDomain = perfevent::Table::kMostEntries;  // Each entry before it has its own.
constexpr pmUnits kCounts = {.scaleCount = PM_COUNT_ONE, .dimCount = 1};

bool is_wanted(const pmProfile* profile, pmInDom indom, int instance) {
  if (profile == nullptr) return true;
  for (const pmInDomProfile& each :
       std::span(profile->profile, static_cast<std::size_t>(profile->profile_len))) {
    if (each.indom != indom) continue;
    const bool listed = std::count(each.instances, each.instances + each.instances_len, instance) != 0;
    return (each.state == PM_PROFILE_INCLUDE) != listed;
  }
  return profile->state == PM_PROFILE_INCLUDE;
}

}  // namespace

Agent::Agent(pmdaInterface& interface, monitor::Collector& collector, bool old_names)
    : domain_(static_cast<unsigned>(interface.domain)), collector_(collector), table_(old_names) {
  install_callbacks(interface);
  pmdaSetData(&interface, this);
  pmdaSetResultCallBack(&interface, [](pmResult*) {});
  pmdaInit(&interface, nullptr, 0, nullptr, 0);
}

// The library's own fetch searches every instance domain for each metric, and each event has its own.
void Agent::install_callbacks(pmdaInterface& interface) {
  auto& calls = interface.version.five;
  calls.fetch = [](int count, pmID* ids, pmResult** result, pmdaExt* extension) {
    return of(extension).fetch({ids, static_cast<std::size_t>(count)}, result, extension->e_prof);
  };
  calls.desc = [](pmID id, pmDesc* description, pmdaExt* extension) {
    const std::optional<Metric> metric = of(extension).find(id);
    if (metric) *description = metric->description;
    return metric ? 0 : PM_ERR_PMID;
  };
  calls.text = [](int id, int type, char** text, pmdaExt* extension) {
    const auto metric = (type & PM_TEXT_PMID) != 0 ? of(extension).find(static_cast<pmID>(id)) : std::nullopt;
    if (metric) *text = const_cast<char*>(metric->help);
    return metric ? 0 : PM_ERR_TEXT;
  };
  calls.instance = [](pmInDom indom, int id, char* name, pmInResult** result, pmdaExt* extension) {
    return of(extension).instances(indom, id, name, result, extension);
  };
  calls.pmid = [](const char* name, pmID* id, pmdaExt* extension) {
    return pmdaTreePMID(of(extension).names_.get(), name, id);
  };
  calls.name = [](pmID id, char*** names, pmdaExt* extension) {
    return pmdaTreeName(of(extension).names_.get(), id, names);
  };
  calls.children = [](const char* name, int traverse, char*** children, int** kinds, pmdaExt* extension) {
    return pmdaTreeChildren(of(extension).names_.get(), name, traverse, children, kinds);
  };
}

Result<void> Agent::configure(const perfevent::Conf& conf, bool defaults, BpfCounters bpf_counters) {
  // The collector asks again after hotplug.
  PMUKIT_TRY(collector_.configure([=, this](const Platform& platform) -> Result<monitor::Config> {
    monitor::Config& config =
        translation_.emplace(PMUKIT_TRY(perfevent::translate(conf, platform, defaults))).config;
    config.bpf_counters = bpf_counters;
    return std::move(config);
  }));
  refresh();
  return {};
}

void Agent::refresh() {
  if (!translation_ || std::exchange(generation_, collector_.generation()) == collector_.generation()) return;
  table_.bind(*translation_, collector_);
  rebuild_names();
}

void Agent::rebuild_names() {
  pmdaNameSpace* tree = nullptr;
  if (pmdaTreeCreate(&tree) < 0) throw std::bad_alloc();
  std::vector<pmID> named;
  const auto insert = [&](unsigned cluster, Leaf leaf, const std::string& name) {
    named.push_back(pmID_build(domain_, cluster, static_cast<unsigned>(leaf)));
    pmdaTreeInsert(tree, named.back(), name.c_str());
  };
  insert(1, Leaf::value, "perfevent.derived.active");
  unsigned cluster = kFirstCluster;
  for (const perfevent::Entry& entry : table_.entries()) {
    if (entry.present) insert(cluster, Leaf::value, entry.name + ".value");
    if (entry.present && !entry.derived) insert(cluster, Leaf::dutycycle, entry.name + ".dutycycle");
    if (!entry.error.empty()) insert(cluster, Leaf::error, entry.name + ".error");
    ++cluster;
  }
  pmdaTreeRebuildHash(tree, static_cast<int>(named.size()));
  names_changed_ = names_changed_ || (names_ && named != named_);
  names_.reset(tree);
  named_ = std::move(named);
}

std::optional<Agent::Metric> Agent::find(pmID id) const {
  const unsigned cluster = pmID_cluster(id);
  const unsigned item = pmID_item(id);
  const auto single = [&](int type, const char* help) {
    return Metric{.description = {id, type, PM_INDOM_NULL, PM_SEM_DISCRETE}, .help = help};
  };
  if (cluster == 0 && item == 0) return single(PM_TYPE_STRING, "The version of the agent");
  if (cluster == 0 && item == 1)
    return single(PM_TYPE_32, "Counters that are being read; 0 while they are released");
  if (cluster == 1 && item == 0) return single(PM_TYPE_32, "Derived metrics that this machine can give");
  if (cluster < kFirstCluster || cluster - kFirstCluster >= table_.entries().size()) return std::nullopt;

  const perfevent::Entry& entry = table_.entries()[cluster - kFirstCluster];
  const pmInDom indom = pmInDom_build(domain_, entry.of_cgroups ? kCgroupDomain : cluster - kFirstCluster);
  if (item == static_cast<unsigned>(Leaf::value)) {
    return Metric{
        &entry,
        Leaf::value,
        {id, entry.derived ? PM_TYPE_DOUBLE : PM_TYPE_64, indom, PM_SEM_COUNTER, kCounts},
        entry.derived ? "A scaled sum of counters" : "The count, scaled for the time that it had no counter"};
  }
  if (item == static_cast<unsigned>(Leaf::dutycycle) && !entry.derived) {
    return Metric{&entry,
                  Leaf::dutycycle,
                  {id, PM_TYPE_DOUBLE, indom, PM_SEM_INSTANT},
                  "The share of the time since the previous fetch that it was counted"};
  }
  if (item != static_cast<unsigned>(Leaf::error)) return std::nullopt;
  return Metric{
      &entry, Leaf::error, {id, PM_TYPE_STRING, PM_INDOM_NULL, PM_SEM_DISCRETE}, "Why it is not counted"};
}

int Agent::fetch(std::span<const pmID> ids, pmResult** result, const pmProfile* profile) {
  collector_.read();
  refresh();
  result_memory_.release();
  *result = new (result_memory_.allocate(sizeof(pmResult) + ids.size() * sizeof(void*))) pmResult{};
  (*result)->numpmid = static_cast<int>(ids.size());
  // An agent tells pmcd of changes in the first byte of the timestamp, which pmcd then replaces.
  if (std::exchange(names_changed_, false)) std::memset(&(*result)->timestamp, PMCD_NAMES_CHANGE, 1);
  std::ranges::transform(ids, &(*result)->vset[0], [&](pmID id) { return values_of(id, profile); });
  return 0;
}

pmValueSet* Agent::new_set(pmID id, std::size_t values) {
  void* memory = result_memory_.allocate(sizeof(pmValueSet) + values * sizeof(pmValue), alignof(pmValueSet));
  return new (memory) pmValueSet{.pmid = id, .valfmt = PM_VAL_SPTR};
}

void Agent::add_value(pmValueSet& set, int instance, int type, const void* bytes, std::size_t size) {
  // The library copies whole words.
  const std::size_t length = PM_VAL_HDR_SIZE + size;
  auto* memory =
      static_cast<char*>(result_memory_.allocate(length + sizeof(pmValueBlock), alignof(pmValueBlock)));
  auto* block = new (memory) pmValueBlock{};
  block->vlen = length & PM_VAL_VLEN_MAX;
  block->vtype = static_cast<unsigned char>(type);
  std::memcpy(memory + PM_VAL_HDR_SIZE, bytes, size);
  *(&set.vlist[0] + set.numval++) = {instance, {.pval = block}};
}

int Agent::active(bool derived) const {
  std::size_t total = 0;
  for (const perfevent::Entry& entry : table_.entries()) {
    if (entry.derived != derived || !entry.present) continue;
    const auto is_counted = [](const perfevent::Instance& instance) { return !instance.terms.empty(); };
    total += derived ? entry.error.empty()
                     : static_cast<std::size_t>(std::ranges::count_if(entry.instances, is_counted));
  }
  return static_cast<int>(total);
}

pmValueSet* Agent::values_of(pmID id, const pmProfile* profile) {
  constexpr int kSingular = static_cast<int>(PM_IN_NULL);
  const std::optional<Metric> metric = find(id);
  pmValueSet* set = new_set(id, metric && metric->entry != nullptr ? metric->entry->instances.size() : 0);
  if (!metric) {
    set->numval = PM_ERR_PMID;
  } else if (metric->description.type == PM_TYPE_32) {
    *set = {id, 1, PM_VAL_INSITU, {{kSingular, {.lval = active(pmID_cluster(id) == 1)}}}};
  } else if (metric->description.type == PM_TYPE_STRING) {
    const char* text = metric->entry != nullptr ? metric->entry->error.c_str() : PMUKIT_VERSION;
    if (*text != '\0') add_value(*set, kSingular, PM_TYPE_STRING, text, std::strlen(text) + 1);
  } else {
    int instance = 0;
    const auto add = [&](const auto& number) {
      if (number && is_wanted(profile, metric->description.indom, instance))
        add_value(*set, instance, metric->description.type, &*number, sizeof *number);
      ++instance;
    };
    for (const perfevent::Instance& each : metric->entry->instances) {
      instance = each.cgroup.value_or(instance);
      if (metric->leaf == Leaf::dutycycle) {
        add(each.duty_cycle());
      } else {
        metric->entry->derived ? add(each.value()) : add(each.count());
      }
    }
  }
  return set;
}

int Agent::instances(pmInDom indom, int id, char* name, pmInResult** result, pmdaExt* extension) const {
  std::vector<std::pair<std::string, int>> named;
  if (const unsigned serial = pmInDom_serial(indom); serial == kCgroupDomain) {
    named.assign(table_.cgroups().begin(), table_.cgroups().end());
  } else if (serial < table_.entries().size()) {
    for (const perfevent::Instance& instance : table_.entries()[serial].instances)
      named.emplace_back(format("cpu{}", instance.cpu), static_cast<int>(named.size()));
  } else {
    return PM_ERR_INDOM;
  }
  std::vector<pmdaInstid> members;
  members.reserve(named.size());
  for (auto& [text, number] : named) members.push_back({number, text.data()});
  // The library answers each kind of look-up, from a table that has just this domain.
  pmdaIndom only{indom, static_cast<int>(members.size()), members.data()};
  pmdaExt view = *extension;
  view.e_indoms = &only;
  view.e_nindoms = 1;
  return pmdaInstance(indom, id, name, result, &view);
}

}  // namespace pmukit::pmda
