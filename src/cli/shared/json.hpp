// JSON arrays and objects, for a row's nested cells.
#pragma once

#include <string>
#include <string_view>

#include "cli/shared/output.hpp"

namespace pmukit::cli {

/// Holds the JSON, and the same as plain words for a table or CSV.
class NestedBuilder {
 public:
  static NestedBuilder array() { return NestedBuilder("[]"); }
  static NestedBuilder object() { return NestedBuilder("{}"); }

  void add(std::string_view text) {
    append_json(open_slot(text), text);
    json_ += closer_;
  }
  void add(const NestedBuilder& member) { open_slot(member.words_).append(member.json_) += closer_; }
  void add(std::string_view key, std::string_view text) {
    append_json(open_slot(std::string(key).append("=").append(text)), key);
    append_json(json_ += ':', text);
    json_ += closer_;
  }

  [[nodiscard]] Nested cell() const { return {json_, words_}; }

 private:
  explicit NestedBuilder(std::string_view empty) : json_(empty), closer_(empty.back()) {}

  std::string& open_slot(std::string_view word) {
    words_.append(words_.empty() ? "" : " ").append(word);
    json_.pop_back();
    return json_.append(json_.size() > 1 ? "," : "");
  }

  std::string json_;
  std::string words_;
  char closer_;
};

}  // namespace pmukit::cli
