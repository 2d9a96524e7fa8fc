// Imports small tables from a scratch folder.
#pragma once

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"
#include "tools/import/import.hpp"
#include "tools/import/terms.hpp"

namespace pmukit::import {

class ImportTest : public testing::Test {
 protected:
  [[nodiscard]] Result<catalog::Draft> try_import(std::string_view relative,
                                                  const Options& options = {}) const {
    return import_paths(std::vector{scratch.path(relative)}, *test::must(catalog::Catalog::installed()),
                        options);
  }
  void load(std::string_view relative, const Options& options = {}) {
    draft = test::must(try_import(relative, options));
  }

  /// The message, with its place relative to the scratch folder.
  [[nodiscard]] std::string refusal(std::string_view relative, std::string_view text) const {
    scratch.write(relative, text);
    std::string message = test::refusal(try_import(relative)).message();
    return message.starts_with(scratch.path()) ? message.substr(scratch.path().size() + 1) : message;
  }

  [[nodiscard]] const catalog::DraftEvent& event(std::string_view name) const {
    for (const catalog::DraftTable& table : draft.tables) {
      for (const catalog::DraftEvent& each : table.events) {
        if (each.name == name) return each;
      }
    }
    throw std::runtime_error(format("there is no event {}", name));
  }

  /// "MODEL PMU/TERMS/" for each event of that name, separated by spaces.
  [[nodiscard]] std::string spelt(std::string_view name) const {
    std::string text;
    for (const catalog::DraftTable& table : draft.tables) {
      for (const catalog::DraftEvent& each : table.events) {
        if (each.name == name)
          append(text, "{}{} {}/{}/", text.empty() ? "" : " ", table.model, each.pmu, terms_text(each.terms));
      }
    }
    return text;
  }

  [[nodiscard]] std::string attribute(std::string_view name, std::string_view key) const {
    for (const catalog::DraftAttribute& each : event(name).attributes) {
      if (each.key == key) return each.value;
    }
    return {};
  }

  test::Scratch scratch;
  catalog::Draft draft;
};

}  // namespace pmukit::import
