// PMUs and CPU models: a table each.
#include <unistd.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/json.hpp"
#include "list.hpp"

namespace pmukit::commands {

Result<std::size_t> list_pmus(const ListRequest& request) {
  cli::RowWriter rows(STDOUT_FILENO, request.format,
                      {{"name"}, {"kind"}, {"type", true}, {"cpus"}, {"fields"}, {"error"}});
  std::size_t count = 0;
  for (const Pmu* pmu : request.platform.all_pmus()) {
    if (!request.search.matches({pmu->name, to_string(pmu->kind)})) continue;
    auto fields = cli::NestedBuilder::array();
    for (const Field& field : pmu->fields) {
      const bool whole = request.details || request.format != cli::Format::table;
      fields.add(whole ? format("{}={}", field.name, field.layout()) : field.name);
    }
    const std::string fault = pmu->fault ? pmu->fault->message() : "";
    rows.add({pmu->name, to_string(pmu->kind), pmu->type ? cli::Cell(std::uint64_t{*pmu->type}) : nullptr,
              format_cpu_list(pmu->cpus), fields.cell(), fault.empty() ? cli::Cell() : fault});
    ++count;
  }
  PMUKIT_TRY(rows.flush());
  return count;
}

Result<std::size_t> list_cpus(const ListRequest& request) {
  cli::RowWriter rows(STDOUT_FILENO, request.format,
                      {{"name"}, {"arch"}, {"events", true}, {"metrics", true}, {"title"}, {"aliases"}});
  const Catalogs& catalogs = request.platform.model()->catalogs();
  std::size_t count = 0;
  for (const std::string& name : model_names(catalogs)) {
    const Model model(catalogs, name);
    const catalog::Node cpu = model.descriptor();
    auto aliases = cli::NestedBuilder::array();
    for (const catalog::Node alias : cpu["aliases"].children()) aliases.add(alias.text());
    if (!request.search.matches(
            {name, cpu["arch"].text(), cpu["vendor"].text(), cpu["title"].text(), aliases.cell().text}))
      continue;
    std::uint64_t metrics = 0;
    for (const catalog::Table& table : model.tables()) metrics += table.metrics().size();
    rows.add({name, cpu["arch"].text(), std::uint64_t{model.events().size()}, metrics, cpu["title"].text(),
              aliases.cell()});
    ++count;
  }
  PMUKIT_TRY(rows.flush());
  return count;
}

}  // namespace pmukit::commands
