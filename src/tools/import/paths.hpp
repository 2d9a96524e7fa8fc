// Parts of file names.
#pragma once

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace pmukit::import {

/// The last part of a path.
[[nodiscard]] inline std::string_view base_name(std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return path.substr(path.rfind('/') + 1);
}

/// The folder that holds a file.
[[nodiscard]] inline std::string folder_of(std::string_view file) {
  const std::size_t slash = file.rfind('/');
  return slash == std::string_view::npos ? "." : std::string(file.substr(0, slash));
}

/// The path with `.`, `..` and links resolved; as it is if there is no such file.
[[nodiscard]] inline std::string real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

[[nodiscard]] inline bool has_suffix(std::string_view name, std::string_view suffix) {
  return name.size() >= suffix.size() && same_name(name.substr(name.size() - suffix.size()), suffix);
}

}  // namespace pmukit::import
