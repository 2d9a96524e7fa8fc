#include "tools/browse/diagram.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::browse {
namespace {

/// The low `bytes` of `word`, with a dot for each bit outside `mask`.
std::string masked_binary(std::uint64_t word, std::uint64_t mask, int bytes) {
  std::string text;
  for (int bit = bytes * 8 - 1; bit >= 0; --bit) {
    text += (mask >> bit & 1) == 0 ? '.' : (word >> bit & 1) != 0 ? '1' : '0';
    if (bit % 8 == 0 && bit > 0) text += ' ';
  }
  return text;
}

}  // namespace

std::vector<FieldValue> set_fields(const Pmu& pmu, const Config& config) {
  std::vector<FieldValue> fields = fields_of(pmu, config);
  for (const Field& field : pmu.fields) {
    const auto is_it = [&](const FieldValue& value) { return value.name == field.name; };
    if (field.word == 0 && field.get(config) != 0 && std::none_of(fields.begin(), fields.end(), is_it))
      fields.push_back({field.name, field.get(config)});
  }
  return fields;
}

std::vector<std::string> bit_diagram(const Pmu& pmu, const Config& config) {
  const std::vector<FieldValue> fields = set_fields(pmu, config);
  std::size_t name_width = 5;
  std::size_t value_width = 0;
  for (const FieldValue& field : fields) name_width = std::max(name_width, field.name.size());
  for (const std::uint64_t word : config) value_width = std::max(value_width, hex(word).size());

  std::vector<std::string> diagram;
  for (std::size_t word = 0; word < config.size(); ++word) {
    if (word > 0 && config[word] == 0) continue;
    const int bytes = std::max(2, (static_cast<int>(std::bit_width(config[word])) + 7) / 8);
    diagram.push_back(format("{:<{}}  {:>{}}  {}", word == 0 ? "config" : format("config{}", word),
                             name_width + 2, hex(config[word]), value_width,
                             masked_binary(config[word], ~std::uint64_t{0}, bytes)));
    for (const FieldValue& value : fields) {
      const Field* field = pmu.field(value.name);
      if (field == nullptr || field->word != word) continue;
      diagram.push_back(format("  {:<{}}  {:>{}}  {}  {}", field->name, name_width, hex(value.value),
                               value_width, masked_binary(config[word], field->mask, bytes),
                               cut(field->layout(), ':').second));
    }
  }
  return diagram;
}

}  // namespace pmukit::browse
