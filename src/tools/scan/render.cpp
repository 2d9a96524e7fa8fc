#include "tools/scan/render.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/arch.hpp"

namespace pmukit::scan {
namespace {

constexpr std::size_t kSide = 16;

struct Shade {
  std::string_view text;
  int colour;  // Of a terminal's basic eight.
};
constexpr std::array<Shade, 4> kShades = {{{"░░", 34}, {"▒▒", 36}, {"▓▓", 33}, {"██", 31}}};

std::string painted(Shade shade, bool colour) {
  return colour ? format("\033[{}m{}\033[0m", shade.colour, shade.text) : std::string(shade.text);
}

/// The least count of each shade.
std::array<std::uint64_t, kShades.size()> shade_floors(const Scan& scan) {
  const auto largest = static_cast<double>(std::ranges::max_element(scan.points, {}, &Point::value)->value);
  std::array<std::uint64_t, kShades.size()> floors{};
  for (std::size_t i = 0; i < floors.size(); ++i) {
    const double floor = std::pow(largest, static_cast<double>(i) / floors.size());
    floors[i] = std::max<std::uint64_t>(i + 1, static_cast<std::uint64_t>(floor));
  }
  return floors;
}

std::string cell_of(std::span<const Point> points, std::span<const std::uint64_t> floors, bool colour) {
  const std::uint64_t value = std::ranges::max_element(points, {}, &Point::value)->value;
  if (value != 0)
    return painted(
        kShades[static_cast<std::size_t>(std::ranges::upper_bound(floors, value) - floors.begin() - 1)],
        colour);
  const auto any = [&](State state) {
    return std::ranges::find(points, state, &Point::state) != points.end();
  };
  return any(State::silent) ? " ." : any(State::refused) ? " x" : "  ";
}

/// Letters, digits and underscores, as both TOML and event specs take them bare.
std::string as_word(std::string_view text) {
  std::string word(text);
  std::ranges::replace_if(
      word, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
  return word;
}

/// The fields that make up `config`, the narrow ones where they overlap; bits in no field go by their word.
std::vector<std::pair<std::string, std::uint64_t>> terms_of(const Pmu& pmu, const Sweep& sweep,
                                                            Config config) {
  std::vector<const Field*> fields;
  for (const Axis& axis : sweep.axes()) fields.push_back(pmu.field(axis.field));
  fields.insert(fields.begin(), pmu.field("event"));
  for (const Field& field : pmu.fields) fields.push_back(&field);
  std::vector<std::pair<std::string, std::uint64_t>> terms;
  Config rest = config;
  for (const Field* field : fields) {
    if (field == nullptr || (rest.at(field->word) & field->mask) == 0 ||
        field->get(rest) != field->get(config))
      continue;
    terms.emplace_back(field->name, field->get(config));
    rest.at(field->word) &= ~field->mask;
  }
  if (rest != Config{}) terms.clear();
  for (std::size_t word = 0; word < config.size() && rest != Config{}; ++word) {
    if (config[word] != 0) terms.emplace_back(word == 0 ? "config" : format("config{}", word), config[word]);
  }
  if (terms.empty()) terms.emplace_back(pmu.field("event") != nullptr ? "event" : "config", 0);
  return terms;
}

void append_draft_row(std::string& out, const Sweep& sweep, const Point& point) {
  const Pmu& pmu = sweep.pmu();
  std::string name = pmu.kind == PmuKind::core && !pmu.family.starts_with("cpu_") ? "" : as_word(pmu.family);
  const std::string family = name.empty() ? "" : format(", pmu = \"{}\"", pmu.family);
  std::string terms;
  for (const auto& [field, value] : terms_of(pmu, sweep, point.config)) {
    append(name, "{}{}_{:02x}", name.empty() ? "" : "_", as_word(field), value);
    append(terms, "{}{}={:#x}", terms.empty() ? "" : ",", field, value);
  }
  if (!point.sum_of.empty()) return append(out, "# {} is the sum of {}\n", terms, point.sum_of);
  append(out,
         R"({} = {{ terms = "{}"{}, description = "Counted {} in a scan", unverified = "only scanned" }})",
         to_upper(name), terms, family, point.value);
  out += point.names.empty() ? "\n" : format(" # {}\n", join(point.names, " "));
}

void append_descriptors(std::string& out, std::string_view model, std::string_view id, const Pmu& pmu) {
  append(out, "[cpu.{}]\narch = \"{}\"\nids = [\"{}\"]\n", model, kBuildArch, id);
  if (pmu.kind != PmuKind::software) {
    append(out, "pmus = [\"{0}_{1}\"]\n\n[pmu.{0}_{1}]\nname = \"{2}\"\nkind = \"{3}\"\n", model,
           as_word(pmu.family), pmu.family, to_string(pmu.kind));
    for (const Field& field : pmu.fields) append(out, "format.\"{}\" = \"{}\"\n", field.name, field.layout());
  }
  out += '\n';
}

}  // namespace

std::string heat_map(const Sweep& sweep, const Scan& scan, bool colour) {
  const std::size_t per_cell = (sweep.size() + kSide * kSide - 1) / (kSide * kSide);
  const std::size_t margin = sweep.values_at(sweep.size() - 1).size();
  const auto floors = shade_floors(scan);
  std::string out(margin + 1, ' ');
  for (std::size_t column = 0; column < kSide; ++column) append(out, " +{:x}", column);
  for (std::size_t cell = 0; cell * per_cell < sweep.size(); ++cell) {
    const std::size_t first = cell * per_cell;
    if (cell % kSide == 0) append(out, "\n{:<{}} ", sweep.values_at(first), margin);
    out += ' ' + cell_of(std::span(scan.points).subspan(first, std::min(per_cell, sweep.size() - first)),
                         floors, colour);
  }
  out += "\nx refused  . silent";
  for (std::size_t i = 0; i < floors.size(); ++i)
    append(out, "  {} {}+", painted(kShades[i], colour), floors[i]);
  if (per_cell > 1) append(out, "  (the largest of {} values a cell)", per_cell);
  return out + "\n\n";
}

Result<std::string> draft_table(const Platform& platform, const Sweep& sweep, const Scan& scan,
                                std::string_view model) {
  if (!platform.model()) return fail(platform.model().error());
  const std::string& known = platform.model()->name();
  const std::string name = !model.empty() ? to_lower(model) : !known.empty() ? known : "new-cpu";
  if (!std::ranges::all_of(name,
                           [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; })) {
    return fail(ErrorKind::usage, format("'{}' can't name a model", model),
                "use letters, digits, '-' and '_'");
  }
  std::string out =
      "# A draft from `pmukit scan`. Rename and describe each event, then run `pmukit catalog import` on "
      "this file.\n\n";
  const std::string& id = platform.machine().cpu().id;
  if (known.empty() && !id.empty() && name != "any") {
    append_descriptors(out, name, id, sweep.pmu());
  }
  append(out, "[event.{}]\n", name);
  for (const Point& point : scan.points) {
    if (point.state == State::counted) append_draft_row(out, sweep, point);
  }
  return out;
}

}  // namespace pmukit::scan
