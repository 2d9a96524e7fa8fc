// The one way in which bytes of a recording are read, and the way in which they are put together.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace pmukit::perfdata {

/// 64-bit words at any alignment.
class Words {
 public:
  Words() = default;
  explicit Words(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() / 8; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  std::uint64_t operator[](std::size_t index) const {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes_.data() + index * 8, 8);
    return word;
  }

 private:
  std::string_view bytes_;
};

/// Reads fields in turn. Past the end it gives zeros and empty views, and `ok` turns false for good.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  [[gnu::always_inline]] std::string_view bytes(std::uint64_t count) {
    if (count > rest_.size()) [[unlikely]] {
      ok_ = false;
      return rest_ = {};
    }
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  [[gnu::always_inline]] T take() {
    T value{};
    if (const std::string_view taken = bytes(sizeof(T)); !taken.empty()) {
      std::memcpy(&value, taken.data(), sizeof(T));
    }
    return value;
  }
  [[gnu::always_inline]] std::uint32_t u32() { return take<std::uint32_t>(); }
  [[gnu::always_inline]] std::uint64_t u64() { return take<std::uint64_t>(); }

  /// `count` items of `each` words.
  Words words(std::uint64_t count, std::uint64_t each = 1) {
    return Words(bytes(count > rest_.size() ? ~std::uint64_t{0} : count * each * 8));
  }

  /// Text that a zero byte ends.
  std::string_view text() {
    const std::string_view taken = bytes(rest_.find('\0'));
    bytes(1);
    return taken;
  }

  /// Text in a zero-padded field that starts with its own size.
  std::string_view sized_text() {
    const std::string_view field = bytes(u32());
    return field.substr(0, field.find('\0'));
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

/// Appends the bytes of each value.
template <class... T>
void put(std::string& out, const T&... values) {
  static_assert((std::is_trivially_copyable_v<T> && ...));
  (out.append(reinterpret_cast<const char*>(&values), sizeof(T)), ...);
}

/// Appends text and one to eight zeros, so that it fills whole words.
inline void put_text(std::string& out, std::string_view text) {
  out.append(text).append(8 - text.size() % 8, '\0');
}

inline void put_sized_text(std::string& out, std::string_view text) {
  put(out, static_cast<std::uint32_t>(text.size() / 8 * 8 + 8));
  put_text(out, text);
}

}  // namespace pmukit::perfdata
