#include "profile/stream/data_source.hpp"

#include <linux/perf_event.h>

#include <array>
#include <span>

namespace pmukit::profile {
namespace {

constexpr std::string_view kNotAvailable = "N/A";

/// For a field whose lowest bits are "not available", "hit" and "miss", and whose others each name a place.
std::string hit_or_miss(std::string place, std::uint64_t field, std::span<const std::string_view> places) {
  const bool is_named = !place.empty();
  for (std::size_t i = 0; i < places.size() && !is_named; ++i) {
    if ((field >> (3 + i) & 1) != 0) place.append(place.empty() ? "" : " or ").append(places[i]);
  }
  if (place.empty()) return std::string(kNotAvailable);
  return place + ((field & PERF_MEM_LVL_HIT) != 0 ? " hit" : (field & PERF_MEM_LVL_MISS) != 0 ? " miss" : "");
}

}  // namespace

std::string_view DataSource::operation() const {
  if ((bits & PERF_MEM_OP_LOAD) != 0) return "LOAD";
  if (is_store()) return "STORE";
  if ((bits & PERF_MEM_OP_PFETCH) != 0) return "PFETCH";
  return (bits & PERF_MEM_OP_EXEC) != 0 ? "EXEC" : kNotAvailable;
}

std::string DataSource::level() const {
  static constexpr std::array<std::string_view, 16> kByNumber = {
      "",    "L1",        "L2",      "L3",  "L4",   "L2 MHB", "Memory-side Cache", "", "Uncached", "CXL",
      "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", ""};
  static constexpr std::array<std::string_view, 11> kByBit = {"L1",
                                                              "LFB/MAB",
                                                              "L2",
                                                              "L3",
                                                              "Local RAM",
                                                              "Remote RAM (1 hop)",
                                                              "Remote RAM (2 hops)",
                                                              "Remote Cache (1 hop)",
                                                              "Remote Cache (2 hops)",
                                                              "I/O",
                                                              "Uncached"};
  // The number has replaced the bits, which drivers still set.
  std::string place(kByNumber[bits >> PERF_MEM_LVLNUM_SHIFT & 0xf]);
  if (!place.empty() && (bits & PERF_MEM_S(REMOTE, REMOTE)) != 0) place.insert(0, "Remote ");
  return hit_or_miss(std::move(place), bits >> PERF_MEM_LVL_SHIFT, kByBit);
}

std::string_view DataSource::snoop() const {
  if ((bits & PERF_MEM_S(SNOOP, HITM)) != 0) return "HitM";
  if ((bits & PERF_MEM_S(SNOOPX, PEER)) != 0) return "Peer";
  if ((bits & PERF_MEM_S(SNOOPX, FWD)) != 0) return "Fwd";
  if ((bits & PERF_MEM_S(SNOOP, HIT)) != 0) return "Hit";
  if ((bits & PERF_MEM_S(SNOOP, MISS)) != 0) return "Miss";
  return (bits & PERF_MEM_S(SNOOP, NONE)) != 0 ? "None" : kNotAvailable;
}

std::string DataSource::tlb() const {
  static constexpr std::array<std::string_view, 4> kPlaces = {"L1", "L2", "Walker", "Fault"};
  return hit_or_miss({}, bits >> PERF_MEM_TLB_SHIFT, kPlaces);
}

std::string_view DataSource::locked() const {
  if ((bits & PERF_MEM_S(LOCK, NA)) != 0) return kNotAvailable;
  return (bits & PERF_MEM_S(LOCK, LOCKED)) != 0 ? "Yes" : "No";
}

bool DataSource::is_store() const { return (bits & PERF_MEM_OP_STORE) != 0; }
bool DataSource::is_hitm() const {
  return (bits & (PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(SNOOPX, PEER))) != 0;
}

}  // namespace pmukit::profile
