#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <string>

#include "base/text.hpp"
#include "support/result.hpp"

namespace pmukit::monitor {

using test::must;
using testing::HasSubstr;
using testing::Not;

/// A page of /metrics.
struct Scrape {
  std::string text;

  /// The value of the series that is written exactly so; NaN if there is none.
  double operator[](const std::string& series) const {
    const std::size_t at = text.find("\n" + series + " ");
    return at == std::string::npos ? NAN : std::strtod(text.c_str() + at + series.size() + 2, nullptr);
  }
  [[nodiscard]] bool has(std::string_view part) const { return text.find(part) != std::string::npos; }
};

}  // namespace pmukit::monitor
