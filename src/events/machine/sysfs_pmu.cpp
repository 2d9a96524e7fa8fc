#include <algorithm>
#include <limits>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"

namespace pmukit::sysfs {
namespace {

std::vector<std::string> names_in(const std::string& folder) {
  return list_folder(folder).value_or(std::vector<std::string>{});
}

/// Whether a layout such as "config4:0-63" is in a word that Config doesn't have.
bool is_in_newer_word(std::string_view layout) {
  constexpr std::string_view kWord = "config";
  return layout.starts_with(kWord) &&
         parse_unsigned(cut(layout, ':').first.substr(kWord.size()), 10) >= std::tuple_size_v<Config>;
}

/// An Arm core's MIDR. Only a CPU that is online shows it.
std::string read_midr(const std::string& root, const CpuList& cpus) {
  for (const int cpu : cpus) {
    if (auto midr = read_value(format("{}{}/cpu{}/regs/identification/midr_el1", root, kCpuFolder, cpu)))
      return std::move(*midr);
  }
  return {};
}

Result<void> read_fields(const std::string& folder, Pmu& pmu) {
  for (const std::string& name : names_in(folder)) {
    const std::string layout = read_value(folder + name).value_or("");
    if (is_in_newer_word(layout)) {
      pmu.newer_fields.push_back(name);
      continue;
    }
    Result<Field> field = Field::parse(name, layout);
    if (!field) return fail_at(folder + name, field.error());
    pmu.fields.push_back(std::move(*field));
  }
  return {};
}

Result<void> read_aliases(const std::string& folder, Pmu& pmu) {
  constexpr std::array<std::string_view, 4> kSuffixes = {".scale", ".unit", ".per-pkg", ".snapshot"};
  const std::vector<std::string> names = names_in(folder);
  for (const std::string& name : names) {
    if (std::any_of(kSuffixes.begin(), kSuffixes.end(),
                    [&](auto suffix) { return name.ends_with(suffix); })) {
      continue;
    }
    const auto companion = [&](std::string_view suffix) {
      const std::string file = name + std::string(suffix);
      return std::binary_search(names.begin(), names.end(), file, natural_less) ? read_value(folder + file)
                                                                                : std::nullopt;
    };
    const auto terms = read_value(folder + name);
    const auto scale = parse_double(companion(".scale").value_or("1"));
    if (!terms) continue;  // Unreadable without privilege.
    if (!scale) {
      return fail(ErrorKind::bad_input, "the scale is not a number", "it should be like 6.103515625e-5",
                  folder + name + ".scale");
    }
    pmu.aliases.push_back({name, *terms, *scale, companion(".unit").value_or(""),
                           companion(".per-pkg").value_or("0") != "0",
                           companion(".snapshot").value_or("0") != "0"});
  }
  return {};
}

Result<void> read_pmu_files(const std::string& root, const std::string& folder, Pmu& pmu) {
  const auto type = parse_unsigned(read_value(folder + "type").value_or(""));
  if (!type || *type > std::numeric_limits<std::uint32_t>::max()) {
    return fail(ErrorKind::bad_input, format("the PMU '{}' has no readable type", pmu.name),
                "the file should hold a number", folder + "type");
  }
  pmu.type = static_cast<std::uint32_t>(*type);

  const std::string cpus_file = folder + (pmu.kind == PmuKind::core ? "cpus" : "cpumask");
  if (const auto list = read_value(cpus_file)) {
    Result<CpuList> cpus = parse_cpu_list(*list);
    if (!cpus) return fail(ErrorKind::bad_input, cpus.error().cause, cpus.error().remedy, cpus_file);
    pmu.cpus = std::move(*cpus);
    if (pmu.kind != PmuKind::core) pmu.kind = PmuKind::uncore;
  }
  const bool is_arm_core = pmu.kind == PmuKind::core && !pmu.name.starts_with("cpu");
  pmu.identifier = is_arm_core ? read_midr(root, pmu.cpus) : read_value(folder + "identifier").value_or("");
  for (const std::string& name : names_in(folder + "caps")) {
    pmu.capabilities.emplace_back(name, read_value(format("{}caps/{}", folder, name)).value_or(""));
  }
  PMUKIT_TRY(read_fields(folder + "format/", pmu));
  return read_aliases(folder + "events/", pmu);
}

}  // namespace

bool is_core_pmu(const std::string& root, const std::string& name) {
  if (name == "cpu" || name == "cpu_core" || name == "cpu_atom" || name == "cpum_cf") return true;
  return !name.starts_with("uncore_") && exists(format("{}{}/{}/cpus", root, kPmuFolder, name));
}

std::vector<std::string> read_pmu_names(const std::string& root) {
  std::vector<std::string> names = names_in(root + std::string(kPmuFolder));
  // Intel's driver registers every core type of the design, even one that the part was sold without.
  std::erase_if(names, [&](const std::string& name) {
    return (name.starts_with("cpu_") || name.starts_with("armv")) &&
           read_value(format("{}{}/{}/cpus", root, kPmuFolder, name)) == "";
  });
  return names;
}

Pmu read_pmu(const std::string& root, const std::string& name) {
  Pmu pmu{.name = name, .family = std::string(pmu_family(name))};
  if (name.starts_with("uncore_")) pmu.kind = PmuKind::uncore;
  if (is_core_pmu(root, name)) pmu.kind = PmuKind::core;
  if (auto read = read_pmu_files(root, format("{}{}/{}/", root, kPmuFolder, name), pmu); !read) {
    pmu.fault = read.error();
  }
  return pmu;
}

}  // namespace pmukit::sysfs
