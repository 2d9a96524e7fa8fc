#include <algorithm>
#include <unordered_map>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"
#include "tools/import/toml.hpp"
#include "tools/import/toml_schema.hpp"

namespace pmukit::import {
namespace {

using catalog::DraftNode;

constexpr int kLongestExtendsChain = 64;
/// Each heir holds a copy of what it inherits, so a small file could otherwise fill memory.
constexpr std::size_t kMostInheritedValues = 2'000'000;

std::size_t count_nodes(const DraftNode& node) {
  std::size_t count = 1;
  for (const DraftNode& child : members(node)) count += count_nodes(child);
  return count;
}

void overlay(DraftNode& base, const DraftNode& top, bool into_sub_tables) {
  auto& children = std::get<DraftNode::Children>(base.value);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < children.size(); ++i) places.emplace(to_lower(children[i].key), i);
  for (const DraftNode& entry : members(top)) {
    const auto place = places.find(to_lower(entry.key));
    if (place == places.end()) {
      children.push_back(entry);
      continue;
    }
    DraftNode& old = children[place->second];
    if (into_sub_tables && has_keys(old) && has_keys(entry)) {
      overlay(old, entry, false);
    } else {
      old = entry;
      if (is_false(entry)) old.key.clear();
    }
  }
  std::erase_if(children, [](const DraftNode& child) { return child.key.empty(); });
}

void erase_member(DraftNode& table, std::string_view key) {
  std::erase_if(std::get<DraftNode::Children>(table.value),
                [&](const DraftNode& child) { return same_name(child.key, key); });
}

class Inheritance {
 public:
  Inheritance(DraftNode& kind, const DraftNode* known) : kind_(kind), known_(known) {
    for (DraftNode& document : members(kind)) documents_.emplace(to_lower(document.key), &document);
  }

  /// A resolved document has no `extends` left, so each is resolved once.
  Result<void> resolve(DraftNode& document, int depth) {
    const DraftNode* extends = member(document, "extends");
    if (extends == nullptr) return {};
    if (depth > kLongestExtendsChain) {
      return fault_in(*extends, format("'{}' extends itself, or has over {} ancestors in a row", document.key,
                                       kLongestExtendsChain));
    }
    DraftNode merged{.key = document.key, .origin = document.origin};
    for (const std::string& name : PMUKIT_TRY(expect_texts(*extends))) {
      const DraftNode* base = PMUKIT_TRY(resolved_base(name, document, depth));
      inherited_ += count_nodes(*base);
      if (inherited_ > kMostInheritedValues) {
        return fault_in(*extends, format("more than {} values are inherited in all", kMostInheritedValues));
      }
      overlay(merged, *base, true);
    }
    if (kind_.key == "cpu") {  // These pick out one model.
      erase_member(merged, "aliases");
      erase_member(merged, "ids");
    }
    overlay(merged, document, true);
    erase_member(merged, "extends");
    document = std::move(merged);
    return {};
  }

 private:
  Result<const DraftNode*> resolved_base(const std::string& name, const DraftNode& heir, int depth) {
    const DraftNode* outside = known_ != nullptr ? member(*known_, name) : nullptr;
    const auto found = documents_.find(to_lower(name));
    // A user's document may extend the installed one of its own name.
    if (outside != nullptr && (found == documents_.end() || found->second == &heir)) return outside;
    if (found != documents_.end()) {
      PMUKIT_TRY(expect_table(*found->second));
      PMUKIT_TRY(resolve(*found->second, depth + 1));
      return found->second;
    }
    Suggester suggester(name);
    for (const DraftNode& document : members(kind_)) suggester.consider(document.key);
    if (known_ != nullptr) {
      for (const DraftNode& document : members(*known_)) suggester.consider(document.key);
    }
    return fault_in(*member(heir, "extends"), format("there is no [{}.{}] to extend", kind_.key, name),
                    suggester.remedy(""));
  }

  DraftNode& kind_;
  const DraftNode* known_;
  std::unordered_map<std::string, DraftNode*> documents_;
  std::size_t inherited_ = 0;
};

}  // namespace

Result<void> resolve_extends(DraftNode& kind, const DraftNode* known) {
  Inheritance inheritance(kind, known);
  for (DraftNode& document : members(kind)) PMUKIT_TRY(inheritance.resolve(document, 0));
  return {};
}

Result<void> finish_toml(catalog::Draft& draft, const DraftNode& known) {
  if (const DraftNode* events = member(draft.documents, "event")) {
    PMUKIT_TRY(add_event_tables(draft, *events));
    erase_member(draft.documents, "event");
  }
  for (DraftNode& kind : members(draft.documents)) PMUKIT_TRY(resolve_extends(kind, member(known, kind.key)));
  return finish_descriptors(draft, known);
}

}  // namespace pmukit::import
