#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pmukit {

/// Finds the names nearest to a misspelt one.
class Suggester {
 public:
  explicit Suggester(std::string_view misspelt);

  void consider(std::string_view candidate);

  /// Up to three near names, nearest first.
  [[nodiscard]] std::vector<std::string> nearest() const;

  /// "did you mean 'a' or 'b'?", or `otherwise` if nothing was near.
  [[nodiscard]] std::string remedy(std::string_view otherwise) const;

 private:
  struct Near {
    std::size_t distance;
    std::string name;
  };
  std::string misspelt_;
  std::vector<Near> near_;
};

}  // namespace pmukit
