#include "base/suggest.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.hpp"

namespace pmukit {
namespace {

constexpr std::size_t kMostSuggestions = 3;

/// Folds the differences that people don't see: letter case and the kind of separator.
char fold_for_distance(char c) { return c == '-' || c == '.' || c == ':' ? '_' : to_lower(c); }

/// Edit distance where a swap of neighbours is one edit; anything above `limit` is limit + 1.
std::size_t edit_distance(std::string_view a, std::string_view b, std::size_t limit) {
  if (a.size() > b.size() + limit || b.size() > a.size() + limit) return limit + 1;
  // An edit supplies at most one of the letters that `a` lacks, which rules out most names at once.
  std::array<int, 256> surplus{};
  for (const char c : a) ++surplus[static_cast<unsigned char>(fold_for_distance(c))];
  std::size_t lacking = 0;
  for (const char c : b) lacking += --surplus[static_cast<unsigned char>(fold_for_distance(c))] < 0 ? 1U : 0U;
  if (lacking > limit) return limit + 1;

  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const char x = fold_for_distance(a[i - 1]);
      const char y = fold_for_distance(b[j - 1]);
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (x == y ? 0 : 1)});
      if (i > 1 && j > 1 && x == fold_for_distance(b[j - 2]) && fold_for_distance(a[i - 2]) == y) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    if (*std::min_element(row.begin(), row.end()) > limit) return limit + 1;
    older.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

Suggester::Suggester(std::string_view misspelt) : misspelt_(misspelt) {}

void Suggester::consider(std::string_view candidate) {
  if (candidate.empty() || misspelt_.empty() || candidate == misspelt_) return;
  const std::size_t limit = std::clamp<std::size_t>(misspelt_.size() / 3, 1, 4);
  std::size_t distance = edit_distance(misspelt_, candidate, limit);
  // A longer name that starts with the text is the last resort: the user left off a unit mask.
  const bool is_prefix = misspelt_.size() >= 4 && same_name(candidate.substr(0, misspelt_.size()), misspelt_);
  if (distance > limit && !is_prefix) return;
  distance = std::min(distance, limit + 1);
  if (std::any_of(near_.begin(), near_.end(), [&](const Near& n) { return same_name(n.name, candidate); })) {
    return;
  }
  const auto farther =
      std::find_if(near_.begin(), near_.end(), [&](const Near& n) { return n.distance > distance; });
  near_.insert(farther, Near{distance, std::string(candidate)});
  if (near_.size() > kMostSuggestions) near_.pop_back();
}

std::vector<std::string> Suggester::nearest() const {
  std::vector<std::string> names;
  for (const Near& near : near_) {
    if (near.distance <= near_.front().distance + 1) names.push_back(near.name);
  }
  return names;
}

std::string Suggester::remedy(std::string_view otherwise) const {
  if (near_.empty()) return std::string(otherwise);
  return "did you mean '" + join(nearest(), "' or '") + "'?";
}

}  // namespace pmukit
