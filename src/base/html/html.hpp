// The frame of a page that is one file and loads nothing. theme.css and common.js, beside this, are for any
// page.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pmukit::html {

/// Text that others choose, as the content of an element.
[[nodiscard]] std::string text(std::string_view text);

/// All before the body's content. The browser is told to refuse any request that the page might make.
[[nodiscard]] std::string head(std::string_view title, std::span<const std::string_view> styles);

/// One script of these parts, in strict mode.
[[nodiscard]] std::string script(std::span<const std::string_view> parts);

}  // namespace pmukit::html
