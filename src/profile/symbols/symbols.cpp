#include "profile/symbols/symbols.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "base/text.hpp"
#include "profile/perfdata/cursor.hpp"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares one that clashes with the C library's.
#include <libiberty/demangle.h>

namespace pmukit::profile {
namespace {

void skip_spaces(std::string_view& line) {
  while (!line.empty() && is_space(line[0])) line.remove_prefix(1);
}

/// Takes a number, and the spaces after it.
std::optional<std::uint64_t> take_hex(std::string_view& line) {
  if (same_name(line.substr(0, 2), "0x")) line.remove_prefix(2);
  // A table is several times as quick as std::from_chars, and the kernel has 100,000 symbols.
  static constexpr auto kDigits = [] {
    std::array<std::uint8_t, 256> digits{};
    for (std::size_t i = 0; i < digits.size(); ++i) {
      const char c = to_lower(static_cast<char>(i));
      digits[i] = static_cast<std::uint8_t>(!is_hex_digit(c) ? 16 : is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return digits;
  }();
  std::uint64_t value = 0;
  std::size_t length = 0;
  for (; length < line.size() && kDigits[static_cast<unsigned char>(line[length])] < 16; ++length) {
    value = value << 4 | kDigits[static_cast<unsigned char>(line[length])];
  }
  line.remove_prefix(length);
  if (length == 0 || length > 16 || line.empty() || !is_space(line[0])) return std::nullopt;
  skip_spaces(line);
  return value;
}

/// "ADDRESS TYPE NAME", and perhaps "[MODULE]". Its address is 0 if it is anything else.
struct KallsymsLine {
  std::uint64_t address = 0;
  bool is_code = false;
  std::string_view name;
  std::string_view owner;
};

KallsymsLine take_kallsyms_line(std::string_view& text) {
  const auto [first, rest] = cut(text, '\n');
  text = rest;
  std::string_view line = trim(first);
  const std::uint64_t address = take_hex(line).value_or(0);
  if (line.size() < 3 || !is_space(line[1])) return {};
  const char type = to_lower(line[0]);
  line.remove_prefix(1);
  skip_spaces(line);
  const std::size_t owner = line.ends_with(']') ? line.rfind('[') : std::string_view::npos;
  if (owner == std::string_view::npos) return {address, type == 't' || type == 'w', line};
  return {address, type == 't' || type == 'w', trim(line.substr(0, owner)), line.substr(owner)};
}

constexpr std::uint64_t kRoomAfterLast = 4096;

/// Names that start with '$' tell Arm's code from data.
bool bounds_a_symbol(const KallsymsLine& line) { return line.address != 0 && !line.name.starts_with('$'); }

/// These mark where code ends: what follows them may be anything.
bool ends_code(std::string_view name) { return name == "_etext" || name == "_einittext"; }

/// Where the line starts that holds the byte at `offset`.
std::size_t start_of_line(std::string_view text, std::size_t offset) {
  return text.substr(0, offset).rfind('\n') + 1;
}

/// The offset of the first line that fails the test, if all that pass come first.
template <class Test>
std::size_t partition_lines(std::string_view text, Test passes) {
  std::size_t low = 0;
  for (std::size_t high = text.size(); low < high;) {
    const std::size_t middle = start_of_line(text, low + (high - low) / 2);
    std::string_view rest = text.substr(middle);
    if (passes(take_kallsyms_line(rest))) {
      low = text.size() - rest.size();
    } else {
      high = middle;
    }
  }
  return low;
}

/// The last line that bounds a symbol; its address is 0 if there is none.
KallsymsLine last_bound(std::string_view text) {
  while (!text.empty()) {
    std::string_view last = text.substr(start_of_line(text, text.size() - 1));
    text.remove_suffix(last.size());
    if (const KallsymsLine line = take_kallsyms_line(last); bounds_a_symbol(line)) return line;
  }
  return {};
}

/// Each symbol ends where the next starts. Of several at one address the last stays, as in perf.
void close_gaps(Symbols& symbols) {
  const auto by_start = [](const Symbol& a, const Symbol& b) { return a.start < b.start; };
  if (!std::is_sorted(symbols.begin(), symbols.end(), by_start)) {
    std::stable_sort(symbols.begin(), symbols.end(), by_start);
  }
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    symbols[i].end = i + 1 < symbols.size() ? symbols[i + 1].start : symbols[i].start + kRoomAfterLast;
  }
  std::erase_if(symbols, [](const Symbol& symbol) {
    return symbol.start == symbol.end || symbol.name.empty() || ends_code(symbol.name);
  });
}

}  // namespace

const Symbol* find_symbol(const Symbols& symbols, std::uint64_t address) {
  const auto after = std::partition_point(symbols.begin(), symbols.end(),
                                          [&](const Symbol& symbol) { return symbol.start <= address; });
  return after == symbols.begin() || address >= after[-1].end ? nullptr : &after[-1];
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

Symbols parse_go_functions(std::string_view table, std::uint64_t text) {
  const auto from = [&](std::uint64_t offset) {
    return perfdata::Cursor(table.substr(std::min<std::uint64_t>(offset, table.size())));
  };
  perfdata::Cursor header(table);
  const std::uint32_t magic = header.u32();
  if (magic != 0xfffffff0 && magic != 0xfffffff1) return {};
  const bool is_wide = header.u32() >> 24 == 8;
  enum Field { kCount, kFileCount, kText, kNames, kUnits, kFiles, kValues, kFunctions, kFields };
  std::array<std::uint64_t, kFields> fields{};
  for (std::uint64_t& field : fields) field = is_wide ? header.u64() : header.u32();
  if (fields[kText] != 0) text = fields[kText];  // It is 0 until a relocation fills it in.

  Symbols functions;
  perfdata::Cursor entries = from(fields[kFunctions]);
  std::uint64_t start = text + entries.u32();
  for (std::uint64_t i = 0; i < fields[kCount] && entries.ok(); ++i) {
    perfdata::Cursor function = from(fields[kFunctions] + entries.u32());
    function.u32();  // Its start again.
    const std::string_view name = from(fields[kNames] + function.u32()).text();
    const std::uint64_t end = text + entries.u32();
    if (entries.ok() && function.ok() && start < end && !name.empty())
      functions.push_back({start, end, name});
    start = end;
  }
  return functions;
}

KernelSymbols parse_kallsyms(std::string_view text) {
  constexpr std::size_t kShortLine = 32;
  KernelSymbols owners;
  Symbols& own = owners[""];
  own.reserve(text.size() / kShortLine);
  while (!text.empty()) {
    const KallsymsLine line = take_kallsyms_line(text);
    if (!bounds_a_symbol(line)) continue;
    // Data is nameless here: it serves only to end the function before it.
    (line.owner.empty() ? own : owners[line.owner])
        .push_back({line.address, line.address, line.is_code ? line.name : std::string_view()});
  }
  for (auto& [owner, symbols] : owners) close_gaps(symbols);
  return owners;
}

SortedKallsyms::SortedKallsyms(std::string_view text)
    : own_(
          text.substr(0, partition_lines(text, [](const KallsymsLine& line) { return line.owner.empty(); }))),
      modules_(text.substr(own_.size())) {}

bool SortedKallsyms::empty() const { return last_bound(own_).address == 0; }

const Symbol* SortedKallsyms::find(std::uint64_t address) {
  const auto known = found_.upper_bound(address);
  if (known != found_.end() && known->second.start <= address) return &known->second;
  const std::size_t above =
      partition_lines(own_, [&](const KallsymsLine& line) { return line.address <= address; });
  const KallsymsLine line = last_bound(own_.substr(0, above));
  if (!line.is_code || ends_code(line.name)) return nullptr;
  KallsymsLine next;
  for (std::string_view rest = own_.substr(above); !rest.empty() && !bounds_a_symbol(next);)
    next = take_kallsyms_line(rest);
  const Symbol symbol{line.address, bounds_a_symbol(next) ? next.address : line.address + kRoomAfterLast,
                      line.name};
  return address < symbol.end ? &found_.try_emplace(symbol.end, symbol).first->second : nullptr;
}

std::uint64_t address_in_kallsyms(std::string_view text, std::string_view name) {
  while (!text.empty()) {
    const KallsymsLine line = take_kallsyms_line(text);
    if (line.name == name && line.owner.empty()) return line.address;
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

}  // namespace pmukit::profile
