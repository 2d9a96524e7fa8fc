#include "report/symbols.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/text.hpp"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares one that clashes with the C library's.
#include <libiberty/demangle.h>

namespace pmukit::report {
namespace {

std::string_view take_word(std::string_view& line) {
  std::size_t size = 0;
  while (size < line.size() && !is_space(line[size])) ++size;
  const std::string_view word = line.substr(0, size);
  line = trim(line.substr(size));
  return word;
}

std::optional<std::uint64_t> take_hex(std::string_view& line) {
  const std::string_view word = take_word(line);
  return parse_unsigned(word.substr(same_name(word.substr(0, 2), "0x") ? 2 : 0), 16);
}

/// Each symbol ends where the next starts. Of several at one address the last stays, as in perf.
void close_gaps(Symbols& symbols) {
  constexpr std::uint64_t kRoomAfterLast = 4096;
  const auto by_start = [](const Symbol& a, const Symbol& b) { return a.start < b.start; };
  if (!std::is_sorted(symbols.begin(), symbols.end(), by_start)) {
    std::stable_sort(symbols.begin(), symbols.end(), by_start);
  }
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    symbols[i].end = i + 1 < symbols.size() ? symbols[i + 1].start : symbols[i].start + kRoomAfterLast;
  }
  // These mark where code ends: what follows them may be anything.
  std::erase_if(symbols, [](const Symbol& symbol) {
    return symbol.start == symbol.end || symbol.name.empty() || symbol.name == "_etext" ||
           symbol.name == "_einittext";
  });
}

}  // namespace

std::optional<std::size_t> find_symbol(const Symbols& symbols, std::uint64_t address) {
  const auto after = std::partition_point(symbols.begin(), symbols.end(),
                                          [&](const Symbol& symbol) { return symbol.start <= address; });
  if (after == symbols.begin() || address >= after[-1].end) return std::nullopt;
  return after - symbols.begin() - 1;
}

Symbols parse_jit_map(std::string_view text) {
  std::map<std::uint64_t, Symbol> by_end;
  for (std::string_view line : lines(text)) {
    line = trim(line);
    const auto start = take_hex(line);
    const auto size = take_hex(line);
    if (!start || !size || line.empty() || *start + *size <= *start) continue;
    const Symbol symbol{*start, *start + *size, line};
    auto next = by_end.upper_bound(symbol.start);
    while (next != by_end.end() && next->second.start < symbol.end) next = by_end.erase(next);
    by_end.emplace_hint(next, symbol.end, symbol);
  }
  Symbols symbols;
  for (const auto& [end, symbol] : by_end) symbols.push_back(symbol);
  return symbols;
}

KernelSymbols parse_kallsyms(std::string_view text) {
  KernelSymbols owners;
  for (std::string_view line : lines(text)) {
    line = trim(line);
    const std::uint64_t address = take_hex(line).value_or(0);
    const std::string_view type = take_word(line);
    const std::string_view name = take_word(line);
    if (address == 0 || type.size() != 1 || name.starts_with('$')) continue;
    // Data is nameless here: it serves only to end the function before it.
    const bool is_code = to_lower(type[0]) == 't' || to_lower(type[0]) == 'w';
    owners[line].push_back({address, address, is_code ? name : std::string_view()});
  }
  for (auto& [owner, symbols] : owners) close_gaps(symbols);
  return owners;
}

std::uint64_t address_in_kallsyms(std::string_view text, std::string_view name) {
  while (!text.empty()) {
    const auto [first, rest] = cut(text, '\n');
    std::string_view line = trim(first);
    const auto address = take_hex(line);
    take_word(line);
    if (address && line == name) return *address;
    text = rest;
  }
  return 0;
}

std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const std::string bare(cut(name, '@').first);
  // Rust's older scheme is also valid C++, so it is tried first.
  std::unique_ptr<char, decltype(&std::free)> plain(rust_demangle(bare.c_str(), DMGL_NO_OPTS), std::free);
  if (!plain) plain.reset(cplus_demangle_v3(bare.c_str(), DMGL_NO_OPTS));
  if (!plain) return std::string(name);
  return std::string(plain.get()).append(name.substr(bare.size()));
}

}  // namespace pmukit::report
