// Searches for characters sixteen at a time, with no call and no early exit: the texts are short.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace pmukit {

/// Whether any character passes `test`, which must use `|` and `&` so that it also applies to a whole block.
template <class Test>
[[gnu::always_inline]] inline bool any_character(std::string_view text, Test test) {
  using Block [[gnu::vector_size(16)]] = signed char;
  using Halves [[gnu::vector_size(16)]] = std::uint64_t;
  const auto test_block = [&](Block block) { return reinterpret_cast<Halves>(test(block)); };
  const auto load = [&]<class Word>(Word word, std::size_t at) {
    std::memcpy(&word, text.data() + at, sizeof word);
    return word;
  };
  Halves found{};
  if (text.size() >= sizeof(Block)) {
    for (std::size_t at = 0; at + sizeof(Block) < text.size(); at += sizeof(Block))
      found |= test_block(load(Block{}, at));
    found |= test_block(load(Block{}, text.size() - sizeof(Block)));
  } else if (text.size() >= sizeof(std::uint64_t)) {
    const Halves ends = {load(std::uint64_t{}, 0),
                         load(std::uint64_t{}, text.size() - sizeof(std::uint64_t))};
    found = test_block(reinterpret_cast<Block>(ends));
  } else {
    for (const char c : text) found |= test_block(Block{} + static_cast<signed char>(c));
  }
  return (found[0] | found[1]) != 0;
}

template <char... Wanted>
[[gnu::always_inline]] inline bool has_any(std::string_view text) {
  return any_character(text, [](auto block) { return ((block == Wanted) | ...); });
}

}  // namespace pmukit
