// Linux's tables, read without pmukit's importer.
#pragma once

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace pmukit::x86 {

/// The rows of a model that have `key`, from a folder of tables or a Linux tree.
inline std::vector<nlohmann::json> table_rows(std::filesystem::path root, const std::string& model,
                                              const char* key) {
  if (exists(root / "tools")) root /= "tools/perf/pmu-events";
  std::vector<nlohmann::json> rows;
  for (const auto& file : std::filesystem::directory_iterator(root / "arch/x86" / model)) {
    for (const nlohmann::json& row : nlohmann::json::parse(std::ifstream(file.path()))) {
      if (row.contains(key)) rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace pmukit::x86
