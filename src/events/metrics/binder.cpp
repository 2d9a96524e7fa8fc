#include "events/metrics/binder.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/generic.hpp"
#include "events/plan/latency.hpp"
#include "events/platform/cpu_id.hpp"

namespace pmukit::metrics {
namespace {

constexpr double kSecondsPerTick = 1e-9;  // Formulas see tool events in seconds, as in perf.

bool is_on_core(const Event& event) { return event.pmu->kind == PmuKind::core; }

/// Whether the user wrote something wrong, rather than something that another machine has.
bool is_mistake(const Error& error) {
  return error.kind == ErrorKind::unknown_event || error.kind == ErrorKind::usage ||
         error.kind == ErrorKind::ambiguous;
}

std::string place_of(const Definition& definition) {
  return format("{}{}metric '{}'", definition.place, definition.place.empty() ? "" : ": ", definition.name);
}

}  // namespace

std::string sharing_key(const Platform& platform, std::span<const Event> instances) {
  std::string key;
  for (const Event& event : instances) {
    // `cycles` is the same counter as the native event that the driver turns it into. Not so LLC-loads and
    // its kin, whose offcore responses differ from one version of the driver to the next.
    auto native = event.kind == EventKind::generic ? native_config(platform, event) : std::nullopt;
    if (native && (*native)[1] != 0) native.reset();
    const Config config = native.value_or(event.config);
    const EventKind kind = native ? EventKind::native : event.kind;
    append(key, "{} {} {:x} {:x} {:x} {:x} {} {} {}{}", event.pmu->name, static_cast<int>(kind), config[0],
           config[1], config[2], config[3], event.breakpoint_type, modifier_letters(event.modifiers),
           event.per_package && event.pmu->kind != PmuKind::uncore, event.snapshot);
    if (const auto& place = event.place)
      append(key, " {} {} {} {}", place->file, place->symbol, place->offset, place->on_return);
    for (const auto& [option, value] : event.options) append(key, " {}={}", option, value);
    // Hardware and cache events are numbered apart, each from 0.
    if (kind == EventKind::generic && event.type == PERF_TYPE_HW_CACHE) key += " cache";
    key += ';';
  }
  return key;
}

Result<Binder::Bound> Binder::value(const Definition& definition) {
  if (const auto known = bound_.find(&definition); known != bound_.end()) return known->second;
  if (const auto start = std::find(underway_.begin(), underway_.end(), &definition);
      start != underway_.end()) {
    std::string cycle;
    for (auto link = start; link != underway_.end(); ++link) append(cycle, "{} -> ", (*link)->name);
    return fail(ErrorKind::usage, format("it is defined by itself: {}{}", cycle, definition.name), {},
                place_of(definition));
  }
  if (underway_.size() >= kDeepestNesting) {
    return fail(ErrorKind::limit, format("metrics refer to each other more than {} deep", kDeepestNesting),
                {}, place_of(definition));
  }
  underway_.push_back(&definition);
  Result<Bound> bound = choose(definition);
  underway_.pop_back();
  if (bound) bound_.emplace(&definition, *bound);
  return bound;
}

Result<Binder::Bound> Binder::choose(const Definition& definition) {
  if (definition.formulas.size() == 1)
    return Bound{PMUKIT_TRY(formula(definition.formulas[0], definition)), definition.formulas[0]};

  std::optional<Bound> described;  // Its events exist on this model, but their PMU isn't present.
  std::vector<std::string> lacking;
  for (const std::string_view text : definition.formulas) {
    const Bound bound{PMUKIT_TRY(formula(text, definition)), text};
    const Schedule nodes = schedule(bound.node);
    if (const Error* error = missing(nodes)) {
      if (std::find(lacking.begin(), lacking.end(), error->place) == lacking.end())
        lacking.push_back(error->place);
    } else if (is_present(nodes)) {
      return bound;
    } else if (!described) {
      described = bound;
    }
  }
  if (described) return *described;
  std::string cause = format("{} has no formula for this CPU", definition.name);
  if (!lacking.empty()) append(cause, ", which has none of {}", join(lacking, ", "));
  return Bound{fault(Node::Kind::missing, {ErrorKind::other_cpu, cause, {}, std::string(definition.name)}),
               {}};
}

bool Binder::is_present(const Schedule& schedule) const {
  return std::all_of(schedule.begin(), schedule.end(), [&](NodeId id) {
    const Node& node = graph_.nodes[id];
    if (node.kind != Node::Kind::count) return true;
    const Event& first = graph_.sources[node.index].events.front();
    return first.type || first.kind == EventKind::tool;
  });
}

Result<NodeId> Binder::formula(std::string_view text, const Definition& owner) {
  NameTest is_name;
  if (owner.author != Author::vendor) {
    is_name = [&](std::string_view candidate) {
      const Result<Events>& found = named(candidate, owner).events;
      // Any text before a '@' could name a PMU that is absent.
      const bool is_elsewhere =
          !found && !is_mistake(found.error()) && candidate.find('@') == std::string_view::npos;
      return found || is_elsewhere || !registry_.find(candidate, owner.author).empty();
    };
  }
  const Result<Formula> steps = parse_formula(text, is_name);
  if (!steps) return fail_at(place_of(owner), steps.error());

  std::vector<NodeId> nodes;
  nodes.reserve(steps->size());
  for (const Step& each : *steps) {
    const Result<NodeId> node = step(each, nodes, owner);
    if (!node) return fail_at(place_of(owner), node.error());
    nodes.push_back(*node);
  }
  if (owner.author == Author::user && owner.formulas.size() == 1) {
    const Error* error = missing(schedule(nodes.back()));
    if (error != nullptr && is_mistake(*error))
      return fail(error->kind, error->cause, error->remedy, place_of(owner));
  }
  return nodes.back();
}

Result<NodeId> Binder::step(const Step& step, std::span<const NodeId> earlier, const Definition& owner) {
  switch (step.op) {
    case Op::number:
      return constant(step.number);
    case Op::name:
      return name(step.text, owner);
    case Op::literal:
      return literal(step.text, owner);
    case Op::has_event:
      return constant(source(step.text, owner).has_value());
    case Op::cpu_is:
      return cpu_is(step.text, owner);
    case Op::source_count:
    case Op::scaled:
      return event(step.op, step.text, owner);
    default:
      Operands operands{};
      for (std::size_t i = 0; i < arity(step.op); ++i) operands[i] = earlier[step.operands[i]];
      return operation(step.op, operands);
  }
}

Result<NodeId> Binder::name(const std::string& text, const Definition& owner) {
  if (same_name(text, "duration_time")) return add({.kind = Node::Kind::seconds});
  const Definition* metric = PMUKIT_TRY(metric_named(text, owner));
  if (metric == nullptr && owner.author == Author::portable && !named(text, owner).events) {
    // A portable formula may stand for a system's own metric.
    const Definitions vendors = registry_.find(text, Author::vendor);
    if (vendors.size() == 1 && vendors.front()->pmu.empty()) metric = vendors.front();
  }
  // A metric may be named after the event that it is made from.
  if (metric == nullptr || (metric == &owner && source(text, owner))) return event(Op::name, text, owner);
  return PMUKIT_TRY(value(*metric)).node;
}

Result<const Definition*> Binder::metric_named(std::string_view text, const Definition& owner) const {
  std::string_view pmu = owner.pmu;
  if (owner.author == Author::user && text.ends_with('@'))
    std::tie(pmu, text) = cut(text.substr(0, text.size() - 1), '@');
  const Definitions found = registry_.find(text, owner.author);
  for (const Definition* candidate : found) {
    if (same_name(candidate->pmu, pmu) || (candidate->pmu.empty() && pmu == owner.pmu)) return candidate;
  }
  if (found.empty() || !pmu.empty()) return nullptr;
  if (found.size() == 1) return found.front();
  return fail(ErrorKind::ambiguous, format("each core type has its own '{}'", text),
              format("write {}@{}@", found.front()->pmu, text));
}

NodeId Binder::event(Op op, const std::string& text, const Definition& owner) {
  const Result<std::uint32_t> found = source(text, owner);
  if (!found) {
    const Error& error = found.error();
    const std::string spec = spec_of(text);
    // To the user of a metric that others wrote, an unknown event is one that this machine lacks.
    if (owner.author != Author::user) {
      const ErrorKind kind = is_mistake(error) ? ErrorKind::other_cpu : error.kind;
      return fault(Node::Kind::missing, {kind, format("needs {}: {}", spec, error.cause), {}, spec});
    }
    return fault(Node::Kind::missing,
                 {error.kind, format("needs {}: {}", spec, error.cause), error.remedy, spec});
  }
  const Event& first = graph_.sources[*found].events.front();
  if (first.modifiers.retire_latency && graph_.sources[*found].events.size() > 1) {
    return fault(Node::Kind::missing,
                 {ErrorKind::ambiguous, format("each core type has its own {}", first.label),
                  format("write {}@{}@R", first.pmu->name, first.name), first.label});
  }
  if (first.modifiers.retire_latency) return retire_latency(first);
  if (op == Op::source_count) return add({.kind = Node::Kind::boxes, .index = *found});
  const double factor = first.kind == EventKind::tool ? kSecondsPerTick : op == Op::scaled ? first.scale : 1;
  return add({.kind = Node::Kind::count, .index = *found, .number = factor});
}

NodeId Binder::retire_latency(Event event) {
  const auto mean = parse_double(event.row ? event.row->attribute("RetirementLatencyMean") : "");
  if (request_.sample_latencies &&
      platform_.model_of(*event.pmu).descriptor_of(*event.pmu)["retire_latency"].is_true()) {
    Event plain = event;
    plain.modifiers.retire_latency = false;
    plain.label =
        platform_.core_pmus().size() > 1 ? format("{}/{}/", plain.pmu->name, plain.name) : plain.name;
    event.modifiers = plain.modifiers;
    event.modifiers.precise = 1;
    event.options.emplace_back(plan::kLatencySumTerm, "1");
    return add({.kind = Node::Kind::latency,
                .index = source_of({plain}),
                .number = mean.value_or(NAN),
                .sum = source_of({event})});
  }
  if (mean) return add({.kind = Node::Kind::assumed, .number = *mean});
  const std::string cause =
      format("needs the retirement latency of {}, for which the vendor gives no default", event.name);
  return *unknown_latencies_
              .insert(fault(Node::Kind::missing, {ErrorKind::unsupported, cause, {}, event.label}))
              .first;
}

Binder::Named& Binder::named(std::string_view text, const Definition& owner) {
  const auto [entry, is_new] =
      names_.try_emplace(format("{} {} {}", static_cast<int>(owner.author), owner.pmu, text));
  if (is_new) entry->second.events = encode_name(text, owner);
  return entry->second;
}

Result<std::uint32_t> Binder::source(std::string_view text, const Definition& owner) {
  Named& known = named(text, owner);
  if (!known.events) return fail(known.events.error());
  if (!known.source) known.source = source_of(*known.events);
  return *known.source;
}

std::uint32_t Binder::source_of(const Events& events) {
  // Names with different scales stay apart here, and still share an item in the end.
  const auto [entry, is_new] =
      source_by_key_.try_emplace(format("{}{}", sharing_key(platform_, events), events[0].scale),
                                 static_cast<std::uint32_t>(graph_.sources.size()));
  if (is_new) graph_.sources.push_back({.events = events});
  return entry->second;
}

Result<Events> Binder::encode_name(std::string_view text, const Definition& owner) const {
  const Dialect dialect = owner.author == Author::user ? request_.dialect : Dialect::perf;
  Events events = PMUKIT_TRY(encode(platform_, spec_of(text), dialect));
  if (events.empty() || events.front().item != events.back().item)
    return fail(ErrorKind::usage, "it must name exactly one event");

  const bool names_its_pmu = text.find('@') != std::string_view::npos;
  if (!owner.pmu.empty() && !names_its_pmu) {
    std::erase_if(events,
                  [&](const Event& event) { return is_on_core(event) && event.pmu->name != owner.pmu; });
    if (events.empty()) return fail(ErrorKind::other_cpu, format("{} has no such event", owner.pmu));
  }
  // A portable metric is about the whole CPU, so a part of it would be a wrong number.
  if (owner.author == Author::portable && !names_its_pmu && is_on_core(events.front()) &&
      events.size() < platform_.core_pmus().size()) {
    return fail(ErrorKind::other_cpu, format("only {} counts it", events.front().pmu->name));
  }
  for (const Event& event : events) {
    if (event.kind == EventKind::generic &&
        generic_mapping(platform_, event).support == GenericSupport::absent)
      return fail(ErrorKind::other_cpu, "this CPU's driver has no such event");
  }
  return events;
}

Result<NodeId> Binder::literal(const std::string& text, const Definition& owner) {
  Result<double> number = literal_value(platform_, core_of(platform_, owner.pmu), text, request_.core_wide);
  if (const auto given = request_.literals.find(text); given != request_.literals.end()) {
    number = given->second
                 ? Result<double>(*given->second)
                 : fail(ErrorKind::unsupported, format("needs {}, which the counts don't tell", text));
  }
  if (number) return add({.machine_size = text.starts_with("#num_"), .number = *number});
  if (number.error().kind == ErrorKind::usage) return fail(std::move(number.error()));
  return fault(Node::Kind::unknown, std::move(number.error()));
}

NodeId Binder::cpu_is(const std::string& pattern, const Definition& owner) {
  const std::string& id = platform_.core_models().empty() ? platform_.machine().cpu().id
                                                          : core_of(platform_, owner.pmu).identifier;
  const auto rules = platform_.model()->catalogs().back()->cpu_rules();
  if (id.empty() || rules.empty())
    return fault(Node::Kind::unknown, {ErrorKind::unsupported, "needs the CPU's revision, which is unknown"});
  catalog::CpuRule rule = rules[0];
  rule.arch = pattern.starts_with("0x") ? "arm64" : "x86";
  rule.pattern = pattern;
  return constant(matches_cpu_id(rule, id));
}

/// Gives a default to a latency that has none, where the operation makes that harmless.
void Binder::settle_latencies(Op op, Operands& operands) {
  for (std::size_t i = 0; op == Op::min && i < arity(op); ++i) {
    // Intel caps a latency with a typical one, and its own formulas take the cap where none was sampled.
    if (unknown_latencies_.contains(operands[i]) && !unknown_latencies_.contains(operands[1 - i]))
      operands[i] = add({.kind = Node::Kind::assumed, .number = INFINITY});
    Node capped = graph_.nodes[operands[i]];
    if (capped.kind == Node::Kind::latency && std::isnan(std::exchange(capped.number, INFINITY)))
      operands[i] = add(capped);
  }
}

NodeId Binder::operation(Op op, Operands operands) {
  settle_latencies(op, operands);
  std::array<double, 3> numbers{};
  bool all_constant = true;
  bool machine_size = false;
  for (std::size_t i = 0; i < arity(op); ++i) {
    const Node& operand = graph_.nodes[operands[i]];
    all_constant = all_constant && operand.kind == Node::Kind::constant;
    machine_size = machine_size || operand.machine_size;
    numbers[i] = operand.kind == Node::Kind::constant ? operand.number : NAN;
  }
  if (op == Op::choose && !std::isnan(numbers[0])) return operands[numbers[0] != 0 ? 1 : 2];
  // Only logic is settled by one operand. `0 * slots` stays: vendors write it to have `slots` counted.
  const double result = apply(op, numbers[0], numbers[1], numbers[2]);
  if (all_constant || !std::isnan(result)) return add({.machine_size = machine_size, .number = result});
  return add({.kind = Node::Kind::operation, .op = op, .operands = operands});
}

NodeId Binder::fault(Node::Kind kind, Error error) {
  graph_.faults.push_back(std::move(error));
  return add({.kind = kind, .index = static_cast<std::uint32_t>(graph_.faults.size() - 1)});
}

NodeId Binder::add(const Node& node) {
  graph_.nodes.push_back(node);
  return static_cast<NodeId>(graph_.nodes.size() - 1);
}

Schedule Binder::schedule(NodeId root) {
  visited_.resize(graph_.nodes.size());
  ++walk_;
  Schedule reached = {root};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Node& node = graph_.nodes[reached[next]];
    for (std::size_t i = 0; i < arity(node.op); ++i) {
      if (std::exchange(visited_[node.operands[i]], walk_) != walk_) reached.push_back(node.operands[i]);
    }
  }
  std::sort(reached.begin(), reached.end());
  return reached;
}

const Error* Binder::missing(const Schedule& schedule) const {
  for (const NodeId id : schedule) {
    if (graph_.nodes[id].kind == Node::Kind::missing) return &graph_.faults[graph_.nodes[id].index];
  }
  return nullptr;
}

}  // namespace pmukit::metrics
