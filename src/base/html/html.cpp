#include "base/html/html.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace pmukit::html {

std::string text(std::string_view text) {
  std::string out;
  for (const char c : utf8::printable(text)) {
    if (c == '<' || c == '>' || c == '&') {
      append(out, "&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

std::string head(std::string_view title, std::span<const std::string_view> styles) {
  return format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{}</title>
<style>
{}</style>
<body>
)",
                text(title), join(styles, "\n"));
}

std::string script(std::span<const std::string_view> parts) {
  return format("<script>\n\"use strict\";\n{}</script>\n", join(parts, "\n"));
}

}  // namespace pmukit::html
