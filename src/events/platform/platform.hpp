// A machine together with what the catalogs know of its CPU: the input of encoding and planning.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "base/error.hpp"
#include "events/machine/machine.hpp"
#include "events/platform/model.hpp"

namespace pmukit {

struct PlatformOptions {
  std::string cpu;                    // --cpu: a model, an alias or a CPU id. Empty: the machine's own.
  std::string sysroot;                // --sysroot. Empty: this machine.
  std::vector<std::string> catalogs;  // --catalog: searched before the installed one.
  /// With `cpu` and no sysroot, the machine is normally made from the model's descriptors. Whoever will open
  /// counters sets this, so that `cpu` only chooses the tables and the machine stays the live one.
  bool counting = false;
};

/// PMUs that every kernel has, and "tool", whose events pmukit measures by itself.
enum class BuiltinPmu : std::uint8_t { software, tracepoint, breakpoint, tool };

/// Immutable, cheap to copy and safe to share between threads. The catalog is mapped on first use.
/// Pointers, spans and catalog views that it returns live as long as any copy of it.
class Platform {
 public:
  static Result<Platform> open(const PlatformOptions& options = {});
  /// For a machine and catalogs that are at hand. An empty `cpu` takes the machine's identity.
  static Result<Platform> make(Machine machine, Catalogs catalogs, std::string_view cpu = {});
  /// The machine that the model's descriptors describe, as `--cpu` alone gives it.
  static Result<Platform> describe(Catalogs catalogs, std::string_view cpu);

  [[nodiscard]] const Machine& machine() const;
  /// An error only if a catalog can't be read.
  const Result<Model>& model() const;
  /// Where the core types are different models, as on Arm's big.LITTLE: one per core PMU. Otherwise none.
  [[nodiscard]] std::span<const Model> core_models() const;
  /// The model whose tables hold for `pmu`: its own among `core_models()`, else `model()`, which must be
  /// there.
  [[nodiscard]] const Model& model_of(const Pmu& pmu) const;

  // Where the machine lacks a PMU that the model has, these give the described one, which has no `type`.

  /// One per core type, never empty: with no PMU and no descriptor, a "cpu" without fields.
  [[nodiscard]] std::span<const Pmu* const> core_pmus() const;
  /// The PMUs that a name, family or glob selects. "cpu" selects every core PMU.
  [[nodiscard]] std::span<const Pmu* const> pmus(std::string_view pattern) const;
  [[nodiscard]] std::span<const Pmu* const> all_pmus() const;
  [[nodiscard]] const Pmu& builtin(BuiltinPmu which) const;
  /// Stands for a family that a table names, but neither the machine nor a descriptor: no type, no fields.
  [[nodiscard]] const Pmu& undescribed_pmu(std::string_view family) const;

  /// Another model from the same catalogs, as `describe` gives it. It lives as long as this platform.
  Result<const Platform*> other(std::string_view cpu) const;

  /// What a higher module works out once for one of the PMUs, such as an index of its names. `T` is made from
  /// the platform and the PMU, must be safe to share between threads, and must not keep a copy of the
  /// platform.
  template <class T>
  [[nodiscard]] const T& derived(const Pmu& pmu) const {
    const Maker construct = [](const Platform& platform, const Pmu& of) -> std::shared_ptr<const void> {
      return std::make_shared<const T>(platform, of);
    };
    return *static_cast<const T*>(find_derived(typeid(T), pmu, construct));
  }

 private:
  using Maker = std::shared_ptr<const void> (*)(const Platform&, const Pmu&);
  const void* find_derived(std::type_index type, const Pmu& pmu, Maker construct) const;

  struct State;
  explicit Platform(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace pmukit
