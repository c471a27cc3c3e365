// Finds where blocks start, in several parts of a scan at once.
//
// One walker waits for each look-up, and mispredicts the end of each block. But a decoder that starts at the
// wrong bit soon falls into step with the right one. So scouts set out from evenly spaced bits, each as if an
// MCU began there, take steps in turn without a branch, and leave a trail of the starts of their blocks.
//
// A trail proves nothing by itself. But once the true walker stands where one of its MCUs starts, the rest of
// it is what the walker would find. A scout that meets anything wrong or unusual starts its trail anew.
#pragma once

#include <algorithm>
#include <utility>

#include "jpeg/kernels.h"
#include "jpeg/symbol.simd.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int kScouts = 5;

// Where the true walker stands: at the start of an MCU.
struct Progress {
  size_t position = 0;
  uint32_t dc[jpeg::kMaxComponents]{};  // The predictors, in the low 16 bits.
};

// The bits at which blocks start, from the start of an MCU on.
struct Trail {
  uint32_t* first = nullptr;
  uint32_t* open = nullptr;  // Past the last. Every step writes here, and one that ends a block moves on.
};

class Trails {
 public:
  Trails(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const uint8_t* scan)
      : tables_(tables),
        scan_(scan),
        blocks_(frame.mcu_blocks()),
        luma_blocks_(blocks_ - frame.component_count + 1) {}

  // Moves past up to `most` MCUs that a trail has and that end by `end`, and returns how many.
  // Positions must come in rising order.
  HEADRACE_INLINE int pass_mcus(Progress& progress, int most, size_t end) {
    const uint32_t* starts = mcu_at(progress.position, blocks_);
    if (!starts) return 0;
    Trail& trail = trails_[next_];
    const auto difference = [&](int table) {
      return decode_symbol(tables_, table, bits_at(scan_, *starts++)).value;
    };
    const int cb_table = 2 * tables_.owner[1], cr_table = 2 * tables_.owner[2];
    uint32_t luma = 0, cb = 0, cr = 0;
    int passed = 0;
    for (; passed < most && trail.open - starts > blocks_ && starts[blocks_] <= end; ++passed) {
      for (int left = luma_blocks_; left > 0; --left) luma += difference(0);
      if (blocks_ > 1) cb += difference(cb_table), cr += difference(cr_table);
    }
    trail.first += passed * blocks_;
    progress = {*starts, {progress.dc[0] + luma, progress.dc[1] + cb, progress.dc[2] + cr}};
    return passed;
  }

 private:
  friend class Scouts;

  // The starts of the `blocks` blocks of an MCU at `position` and of the next MCU, if a trail has them.
  HEADRACE_INLINE const uint32_t* mcu_at(size_t position, int blocks) {
    for (; next_ < kScouts; ++next_) {
      for (Trail& trail = trails_[next_]; trail.open - trail.first > blocks; trail.first += blocks) {
        if (*trail.first >= position) return *trail.first == position ? trail.first : nullptr;
      }
    }
    return nullptr;
  }

  Trail trails_[kScouts];
  int next_ = 0;
  const jpeg::HuffmanTables& tables_;
  const uint8_t* const scan_;
  const int blocks_, luma_blocks_;
};

class Scouts {
 public:
  Scouts(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const jpeg::Scan& scan,
         std::span<uint32_t> room)
      : found_(frame, tables, scan.bytes.data()),
        frame_(frame),
        tables_(tables),
        scan_(scan.bytes.data()),
        stretch_(8 * scan.bytes.size() / kScouts),
        room_(room.data()),
        room_each_(room.size() / kScouts) {}

  // Until the first scout is near the end of its stretch or of its room. The walker covers what is left.
  Trails run() {
    if (room_each_ < kLeastSteps) return found_;
    fill_routes();
    for (int scout = 0; scout < kScouts; ++scout) {
      found_.trails_[scout].first = room_ + scout * room_each_;
      set_out(scout, scout * stretch_);
    }
    for (size_t steps; (steps = safe_steps()) >= kLeastSteps;) {
      advance(steps, std::make_index_sequence<kScouts>{});
    }
    return found_;
  }

 private:
  // A state is `block * kStates + done`: the block within the MCU, and how many coefficients it has had.
  // Adding a skip's `advance` to it gives the index of the route to the next state.
  class Route {
   public:
    Route() = default;
    Route(jpeg::StepTable table, unsigned state) : word_(table | state << 16) {}

    // If not, the step needs a closer look.
    HEADRACE_INLINE bool leads_on() const { return word_ != 0; }
    HEADRACE_INLINE unsigned state() const { return word_ >> 16; }
    HEADRACE_INLINE bool ends_block() const { return (word_ & (kStates - 1) << 16) == 0; }
    HEADRACE_INLINE size_t next_skip(uint64_t bits) const {
      return static_cast<jpeg::StepTable>(word_) + (bits >> word_ % 64);
    }

   private:
    uint32_t word_;
  };

  static constexpr int kStates = 256, kMostBlocks = 6;
  static constexpr size_t kLeastSteps = 16;

  void fill_routes() {
    using Tables = jpeg::HuffmanTables;
    const int blocks = frame_.mcu_blocks();
    for (int block = 0; block < blocks; ++block) {
      const int owner = owner_of(block), next = (block + 1) % blocks;
      const Route ending(Tables::single_skips(2 * owner_of(next)), next * kStates);
      Route* routes = routes_ + block * kStates;
      for (int done = 1; done < jpeg::kBlockSize; ++done) {
        const bool lead_fits = done + jpeg::Skip::kMaxLeadAdvance < jpeg::kBlockSize;
        routes[done] = Route(lead_fits ? Tables::long_skips(owner) : Tables::single_skips(2 * owner + 1),
                             block * kStates + done);
        routes[jpeg::kBlockSize + done] = Route{};
        routes[jpeg::Skip::kEndsBlock + 1 + done] = ending;
      }
      routes[jpeg::kBlockSize] = ending;
    }
  }

  int owner_of(int block) const { return tables_.owner[frame_.component_of(block)]; }

  void set_out(size_t scout, size_t position) {
    Trail& trail = found_.trails_[scout];
    *trail.first = static_cast<uint32_t>(position);
    trail.open = trail.first + 1;
    position_[scout] = position;
    route_[scout] = {jpeg::HuffmanTables::single_skips(0), 0};
  }

  // How many steps each scout can take within its stretch and its room. Each may end a block.
  size_t safe_steps() const {
    size_t steps = SIZE_MAX;
    for (size_t scout = 0; scout < kScouts; ++scout) {
      const size_t by_bits = ((scout + 1) * stretch_ - position_[scout]) / jpeg::kMaxSymbolBits;
      const size_t by_room = room_ + (scout + 1) * room_each_ - found_.trails_[scout].open;
      steps = std::min({steps, by_bits, by_room});
    }
    return steps;
  }

  // A scout lives in two registers: its position, and its last route.
  template <size_t... Scout>
  [[gnu::noinline]] void advance(size_t steps, std::index_sequence<Scout...>) {
    const jpeg::Skip* skips = tables_.skips.data();
    const uint8_t* scan = scan_;
    size_t position[] = {position_[Scout]...};
    Route route[] = {route_[Scout]...};
    for (; steps > 0; --steps) (step(skips, scan, Scout, position[Scout], route[Scout]), ...);
    ((position_[Scout] = position[Scout], route_[Scout] = route[Scout]), ...);
  }

  HEADRACE_INLINE void step(const jpeg::Skip* skips, const uint8_t* scan, size_t scout, size_t& position,
                            Route& route) {
    const unsigned state = route.state();
    const jpeg::Skip& skip = skips[route.next_skip(bits_at(scan, position))];
    route = routes_[state + skip.advance];
    if (!route.leads_on()) [[unlikely]] {
      take_symbol(scout, position, state);
      position = position_[scout];
      route = route_[scout];
      return;
    }
    position += skip.bits;
    uint32_t*& open = found_.trails_[scout].open;
    *open = static_cast<uint32_t>(position);
    open += route.ends_block();
  }

  // The code is long, or the block overflows.
  [[gnu::noinline]] void take_symbol(size_t scout, size_t position, unsigned state) {
    const unsigned block = state / kStates, done = state % kStates;
    const Symbol symbol = decode_symbol(tables_, 2 * owner_of(block) + (done > 0), bits_at(scan_, position));
    const Route next = routes_[state + (symbol.to_end ? jpeg::kBlockSize - done : symbol.advance)];
    if (symbol.bits == 0 || !next.leads_on()) return set_out(scout, position + 1);
    position_[scout] = position + symbol.bits;
    route_[scout] = next;
    if (next.ends_block()) *found_.trails_[scout].open++ = static_cast<uint32_t>(position_[scout]);
  }

  Route routes_[kMostBlocks * kStates];
  size_t position_[kScouts];
  Route route_[kScouts];
  Trails found_;

  const jpeg::Frame& frame_;
  const jpeg::HuffmanTables& tables_;
  const uint8_t* const scan_;
  const size_t stretch_;  // Bits for each scout.
  uint32_t* const room_;
  const size_t room_each_;
};

}  // namespace headrace::HEADRACE_TARGET
