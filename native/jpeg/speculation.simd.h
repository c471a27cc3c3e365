// Speculative Huffman decoding: finds where blocks start, in several parts of a scan at once.
//
// The sequential walk of walk.simd.h waits for each look-up, and mispredicts the end of each block. But a
// decoder that starts at the wrong bit soon falls into step with the right one. So several readers start at
// evenly spaced bits, each as if an MCU began there, and take steps in turn without a branch. Each writes a
// trace: the list of the bits at which its blocks start.
//
// A trace proves nothing by itself. But once the walker stands where one of its MCUs starts, the rest of it
// is what the walker would find. A reader that meets anything wrong or unusual starts its trace anew.
#pragma once

#include <algorithm>
#include <utility>

#include "jpeg/kernels.h"
#include "jpeg/symbol.simd.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int kSpeculativeReaders = 5;

// Where the true walker stands: at the start of an MCU.
struct Progress {
  size_t position = 0;
  uint32_t dc[jpeg::kMaxComponents]{};  // The predictors, in the low 16 bits.
};

// The bits at which blocks start, from the start of an MCU on.
struct Trace {
  uint32_t* first = nullptr;
  uint32_t* open = nullptr;  // Past the last. Every step writes here, and one that ends a block moves on.
};

class Traces {
 public:
  Traces(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const uint8_t* scan)
      : tables_(tables),
        scan_(scan),
        blocks_(frame.mcu_blocks()),
        luma_blocks_(blocks_ - frame.component_count + 1) {}

  // Moves past up to `most` MCUs that a trace has and that end by `end`, and returns how many.
  // Positions must come in rising order.
  HEADRACE_INLINE int pass_mcus(Progress& progress, int most, size_t end) {
    const uint32_t* starts = mcu_at(progress.position, blocks_);
    if (!starts) return 0;
    Trace& trace = traces_[next_];
    const auto difference = [&](int table) {
      return decode_symbol(tables_, table, bits_at(scan_, *starts++)).value;
    };
    const int cb_table = 2 * tables_.owner[1], cr_table = 2 * tables_.owner[2];
    uint32_t luma = 0, cb = 0, cr = 0;
    int passed = 0;
    for (; passed < most && trace.open - starts > blocks_ && starts[blocks_] <= end; ++passed) {
      for (int left = luma_blocks_; left > 0; --left) luma += difference(0);
      if (blocks_ > 1) {
        cb += difference(cb_table);
        cr += difference(cr_table);
      }
    }
    trace.first += passed * blocks_;
    progress = {*starts, {progress.dc[0] + luma, progress.dc[1] + cb, progress.dc[2] + cr}};
    return passed;
  }

 private:
  friend class SpeculativeReaders;

  // The starts of the `blocks` blocks of an MCU at `position` and of the next MCU, if a trace has them.
  HEADRACE_INLINE const uint32_t* mcu_at(size_t position, int blocks) {
    for (; next_ < kSpeculativeReaders; ++next_) {
      for (Trace& trace = traces_[next_]; trace.open - trace.first > blocks; trace.first += blocks) {
        if (*trace.first >= position) return *trace.first == position ? trace.first : nullptr;
      }
    }
    return nullptr;
  }

  Trace traces_[kSpeculativeReaders];
  int next_ = 0;
  const jpeg::HuffmanTables& tables_;
  const uint8_t* const scan_;
  const int blocks_, luma_blocks_;
};

class SpeculativeReaders {
 public:
  SpeculativeReaders(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const jpeg::Scan& scan,
                     std::span<uint32_t> workspace)
      : found_(frame, tables, scan.bytes.data()),
        frame_(frame),
        tables_(tables),
        scan_(scan.bytes.data()),
        bits_each_(8 * scan.bytes.size() / kSpeculativeReaders),
        workspace_(workspace.data()),
        words_each_(workspace.size() / kSpeculativeReaders) {}

  // Until the first reader is near the end of its stretch or of its workspace. The walker covers what is
  // left.
  Traces run() {
    if (words_each_ < kLeastSteps) return found_;
    fill_transitions();
    for (int reader = 0; reader < kSpeculativeReaders; ++reader) {
      found_.traces_[reader].first = workspace_ + reader * words_each_;
      launch(reader, reader * bits_each_);
    }
    for (size_t steps; (steps = safe_steps()) >= kLeastSteps;) {
      advance(steps, std::make_index_sequence<kSpeculativeReaders>{});
    }
    return found_;
  }

 private:
  // A state is `block * kStates + done`: the block within the MCU, and how many coefficients it has had.
  // Adding a skip's `advance` to it gives the index of the transition to the next state.
  class Transition {
   public:
    Transition() = default;
    Transition(jpeg::StepTable table, unsigned state) : word_(table | state << 16) {}

    // If not, the step needs a closer look.
    HEADRACE_INLINE bool is_valid() const { return word_ != 0; }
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

  void fill_transitions() {
    using Tables = jpeg::HuffmanTables;
    const int blocks = frame_.mcu_blocks();
    for (int block = 0; block < blocks; ++block) {
      const int owner = owner_of(block), next = (block + 1) % blocks;
      const Transition ending(Tables::single_skips(2 * owner_of(next)), next * kStates);
      Transition* transitions = transitions_ + block * kStates;
      for (int done = 1; done < jpeg::kBlockSize; ++done) {
        const bool lead_fits = done + jpeg::Skip::kMaxLeadAdvance < jpeg::kBlockSize;
        transitions[done] =
            Transition(lead_fits ? Tables::long_skips(owner) : Tables::single_skips(2 * owner + 1),
                       block * kStates + done);
        transitions[jpeg::kBlockSize + done] = Transition{};
        transitions[jpeg::Skip::kEndsBlock + 1 + done] = ending;
      }
      transitions[jpeg::kBlockSize] = ending;
    }
  }

  int owner_of(int block) const { return tables_.owner[frame_.component_of(block)]; }

  void launch(size_t reader, size_t position) {
    Trace& trace = found_.traces_[reader];
    *trace.first = static_cast<uint32_t>(position);
    trace.open = trace.first + 1;
    position_[reader] = position;
    transition_[reader] = {jpeg::HuffmanTables::single_skips(0), 0};
  }

  // How many steps each reader can take within its stretch and its workspace. Each may end a block.
  size_t safe_steps() const {
    size_t steps = SIZE_MAX;
    for (size_t reader = 0; reader < kSpeculativeReaders; ++reader) {
      const size_t by_bits = ((reader + 1) * bits_each_ - position_[reader]) / jpeg::kMaxSymbolBits;
      const size_t by_words = workspace_ + (reader + 1) * words_each_ - found_.traces_[reader].open;
      steps = std::min({steps, by_bits, by_words});
    }
    return steps;
  }

  // A reader lives in two registers: its position, and its last transition.
  template <size_t... Reader>
  [[gnu::noinline]] void advance(size_t steps, std::index_sequence<Reader...>) {
    const jpeg::Skip* skips = tables_.skips.data();
    const uint8_t* scan = scan_;
    size_t position[] = {position_[Reader]...};
    Transition transition[] = {transition_[Reader]...};
    for (; steps > 0; --steps) (step(skips, scan, Reader, position[Reader], transition[Reader]), ...);
    ((position_[Reader] = position[Reader], transition_[Reader] = transition[Reader]), ...);
  }

  HEADRACE_INLINE void step(const jpeg::Skip* skips, const uint8_t* scan, size_t reader, size_t& position,
                            Transition& transition) {
    const unsigned state = transition.state();
    const jpeg::Skip& skip = skips[transition.next_skip(bits_at(scan, position))];
    transition = transitions_[state + skip.advance];
    if (!transition.is_valid()) [[unlikely]] {
      take_symbol(reader, position, state);
      position = position_[reader];
      transition = transition_[reader];
      return;
    }
    position += skip.bits;
    uint32_t*& open = found_.traces_[reader].open;
    *open = static_cast<uint32_t>(position);
    open += transition.ends_block();
  }

  // The code is long, or the block overflows.
  [[gnu::noinline]] void take_symbol(size_t reader, size_t position, unsigned state) {
    const unsigned block = state / kStates, done = state % kStates;
    const Symbol symbol = decode_symbol(tables_, 2 * owner_of(block) + (done > 0), bits_at(scan_, position));
    const Transition next = transitions_[state + (symbol.to_end ? jpeg::kBlockSize - done : symbol.advance)];
    if (symbol.bits == 0 || !next.is_valid()) return launch(reader, position + 1);
    position_[reader] = position + symbol.bits;
    transition_[reader] = next;
    if (next.ends_block()) *found_.traces_[reader].open++ = static_cast<uint32_t>(position_[reader]);
  }

  Transition transitions_[kMostBlocks * kStates];
  size_t position_[kSpeculativeReaders];
  Transition transition_[kSpeculativeReaders];
  Traces found_;

  const jpeg::Frame& frame_;
  const jpeg::HuffmanTables& tables_;
  const uint8_t* const scan_;
  const size_t bits_each_;  // Bits for each reader.
  uint32_t* const workspace_;
  const size_t words_each_;
};

}  // namespace headrace::HEADRACE_TARGET
