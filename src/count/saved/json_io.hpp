// Writes and reads the fields that fields.hpp lists, as JSON.
#pragma once

#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/format.hpp"
#include "count/saved/fields.hpp"

namespace pmukit::saved {

template <class T>
concept Scalar =
    std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;

/// Null unless `line` is one JSON object.
inline nlohmann::json parse_object(std::string_view line) {
  nlohmann::json parsed = nlohmann::json::parse(line, nullptr, false);
  return parsed.is_object() ? std::move(parsed) : nlohmann::json();
}

/// One record's line. It is written as it goes, since an interval may have thousands of values.
class RecordOut {
 public:
  explicit RecordOut(std::string_view record) : text_(format(R"({{"record":"{}")", record)) {}

  template <Scalar T>
  void operator()(std::string_view name, const T& field, const T& usual = {}) {
    if (field != usual) member(name, field);
  }
  template <class T>
  void operator()(std::string_view name, const std::optional<T>& field) {
    if (field) member(name, *field);
  }
  template <class T>
  void operator()(std::string_view name, const std::vector<T>& field) {
    if (!field.empty()) member(name, field);
  }
  template <class T>
  requires(!Scalar<T>) void operator()(std::string_view name, const T& field) { member(name, field); }

  [[nodiscard]] std::string line() && { return std::move(text_) + "}\n"; }

 private:
  template <class T>
  void member(std::string_view name, const T& field) {
    text_.append(text_.back() == '{' ? "\"" : ",\"").append(name).append("\":");
    put(field);
  }

  template <class T>
  void put(const std::vector<T>& elements) {
    text_ += '[';
    for (const T& element : elements) {
      if (&element != elements.data()) text_ += ',';
      put(element);
    }
    text_ += ']';
  }

  template <class T>
  void put(const T& field) {
    if constexpr (std::is_floating_point_v<T>) {
      std::isfinite(field) ? append(text_, "{}", field) : void(text_ += "null");
    } else if constexpr (std::is_arithmetic_v<T>) {
      append(text_, "{}", field);
    } else if constexpr (Scalar<T>) {
      text_ += nlohmann::json(field).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    } else if constexpr (std::is_enum_v<T>) {
      append(text_, "\"{}\"", names_of(field).at(static_cast<std::size_t>(field)));
    } else if constexpr (std::is_same_v<T, std::chrono::nanoseconds>) {
      put(field.count());
    } else {
      text_ += '{';
      fields(*this, const_cast<T&>(field));
      text_ += '}';
    }
  }

  std::string text_;
};

/// Sets each field that it is given, to its usual value if the record lacks it.
class RecordIn {
 public:
  /// Both must outlive it.
  RecordIn(const nlohmann::json& record, RatioUnits& units) : object_(&record), units_(units) {}

  template <Scalar T>
  void operator()(std::string_view name, T& field, const T& usual = {}) {
    field = usual;
    member(name, field);
  }
  template <class T>
  requires(!Scalar<T>) void operator()(std::string_view name, T& field) {
    field = T();
    // Whatever its name, the first value must never stand in for a status that is missing.
    if (!member(name, field) && std::is_enum_v<T> && fault_.empty()) fault_ = name;
  }

  /// The first field that holds what it can't; empty if there is none.
  [[nodiscard]] std::string_view fault() const { return fault_; }

 private:
  template <class T>
  bool member(std::string_view name, T& field) {
    const auto found = object_->find(name);
    if (found == object_->end() || found->is_null()) return false;
    if (!take(*found, field) && fault_.empty()) fault_ = name;
    return true;
  }

  template <class T>
  bool take(const nlohmann::json& json, std::optional<T>& field) {
    return take(json, field.emplace(T()));
  }

  template <class T>
  bool take(const nlohmann::json& json, std::vector<T>& elements) {
    if (!json.is_array()) return false;
    elements.reserve(json.size());
    for (const nlohmann::json& element : json) {
      if (!take(element, elements.emplace_back())) return false;
    }
    return true;
  }

  bool take(const nlohmann::json& json, std::string_view& unit) {
    if (json.is_string()) unit = *units_.insert(json.get<std::string>()).first;
    return json.is_string();
  }

  bool take(const nlohmann::json& json, std::chrono::nanoseconds& time) {
    std::int64_t count = 0;
    const bool taken = take(json, count);
    time = std::chrono::nanoseconds(count);
    return taken;
  }

  template <class T>
  bool take(const nlohmann::json& json, T& field) {
    if constexpr (std::is_enum_v<T>) {
      constexpr auto kNames = names_of(T());
      const auto* found = std::ranges::find(kNames, json.is_string() ? json.get<std::string>() : "");
      if (found == kNames.end()) return false;
      field = static_cast<T>(found - kNames.begin());
    } else if constexpr (Scalar<T>) {
      if (!holds<T>(json)) return false;
      field = json.get<T>();
    } else {
      if (!json.is_object()) return false;
      const nlohmann::json* outer = std::exchange(object_, &json);
      fields(*this, field);
      object_ = outer;
    }
    return true;
  }

  template <class T>
  static bool holds(const nlohmann::json& json) {
    if constexpr (std::is_same_v<T, bool>) {
      return json.is_boolean();
    } else if constexpr (std::is_integral_v<T>) {
      if (json.is_number_unsigned()) return std::in_range<T>(json.get<std::uint64_t>());
      return json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
    } else {
      return std::is_floating_point_v<T> ? json.is_number() : json.is_string();
    }
  }

  const nlohmann::json* object_;
  RatioUnits& units_;
  std::string_view fault_;
};

}  // namespace pmukit::saved
