// Sixteen Huffman readers in the words of a few vectors, each at a place of its own in the scan.
//
// A refill gives each reader 16 bytes. It then takes steps, each one look-up, and waits for the next refill
// once it has too few bits left for the longest entry. Waiting is a link to the table that it is at.
#pragma once

#include "jpeg/kernels.h"
#include "jpeg/wide/tables.simd.h"

namespace headrace::HEADRACE_TARGET::wide {

// While one group of readers waits for its look-up, the other works.
inline constexpr int kGroups = 2, kReaders = kGroups * kWords;
inline constexpr int kStepsPerRefill = 8;

// For each block of an MCU: its table of pairs, the DC table of the block after it, and that block.
struct BlockTables {
  BlockTables(const jpeg::Frame& frame, const Tables& tables) {
    for (int block = 0; block < frame.mcu_blocks(); ++block) {
      next_block[block] = (block + 1) % frame.mcu_blocks();
      pairs[block] = tables.start[frame.component_of(block)] + Tables::kPairs;
      next_dc[block] = tables.start[frame.component_of(next_block[block])] + Tables::kShortDc;
    }
  }

  alignas(simd::kCacheLine) uint32_t pairs[kWords]{}, next_dc[kWords]{}, next_block[kWords]{};
};

// How many coefficients a block lacks is kept in the place of an entry's advance, so that the two compare.
inline constexpr uint32_t kEmptyBlock = jpeg::kBlockSize << kAdvance;

// Where all readers stand.
struct alignas(simd::kCacheLine) Places {
  uint32_t position[kReaders]{};  // In bits.
  uint32_t block[kReaders]{};     // Within the MCU.
  uint32_t lacking[kReaders]{};
  uint32_t table[kReaders]{};  // For the next step.

  void start(int reader, uint32_t bit, const Tables& tables) {
    position[reader] = bit;
    block[reader] = 0;
    lacking[reader] = kEmptyBlock;
    table[reader] = tables.start[0] + Tables::kShortDc;
  }
};

// One group, in registers.
class Readers {
 public:
  struct Step {
    Words entries;
    Words bits;      // The scan from the start of the step on.
    Words position;  // Of those bits.
    Words lacked;    // By the block, before the step.
    Words lacks;     // After it. Past the end of the block, this wraps around.
    Mask ends_block;
  };

  HEADRACE_INLINE void resume(const Places& places, int group, const uint8_t* scan) {
    block_ = load_words(places.block + group * kWords);
    lacking_ = load_words(places.lacking + group * kWords);
    table_ = load_words(places.table + group * kWords);
    refill(scan, load_words(places.position + group * kWords));
  }

  HEADRACE_INLINE void save(Places& places, int group) const {
    store_words(places.block + group * kWords, block_);
    store_words(places.lacking + group * kWords, lacking_);
    store_words(places.table + group * kWords, table_);
    store_words(places.position + group * kWords, position());
  }

  HEADRACE_INLINE Words position() const { return byte_start_ + used_; }

  // Starts a step for those of `active` that have the bits for it. The first after resuming has `number` 0,
  // and each later multiple of kStepsPerRefill refills.
  HEADRACE_INLINE void look_up(int number, Mask active, const uint8_t* scan, const uint32_t* entries) {
    // A refill overlaps with a look-up, which needs only its index from the old bits.
    const bool refills = number > 0 && number % kStepsPerRefill == 0;
    const int since_refill = refills ? kStepsPerRefill : number % kStepsPerRefill;
    const int most_used = kQueueBits - (refills ? kFullBits : kMaxEntryBits);
    if (7 + since_refill * kMaxEntryBits > most_used) active = below(used_, every(most_used + 1), active);
    found_ = gather(entries, table_ + shift_in(Words{}, queue_[0], table_), active, table_ << kLink);
    if (refills) refill(scan, position());
  }

  // Finishes the step.
  HEADRACE_INLINE Step take(const BlockTables& tables) {
    const Words found = found_;
    const Step step{found,
                    queue_[0],
                    position(),
                    lacking_,
                    sub_byte<kAdvance / 8>(lacking_, found),
                    at_least(found, lacking_)};
    const Mask is_near_end = at_least(found, saturating_sub8(lacking_, every(kMaxLeadAdvance << kAdvance)));
    table_ = look_up_16(tables.pairs, block_);
    table_ = choose(is_near_end, table_ + (Tables::kShortAc - Tables::kPairs), table_);
    table_ = choose(step.ends_block, look_up_16(tables.next_dc, block_), table_);
    table_ = choose(is_link(found), found >> kLink, table_);
    block_ = choose(step.ends_block, look_up_16(tables.next_block, block_), block_);
    lacking_ = choose(step.ends_block, every(kEmptyBlock), step.lacks);
    used_ = add_byte<kBits / 8>(used_, found);
    drop(found);
    return step;
  }

 private:
  static constexpr int kQueueWords = 4, kQueueBits = 32 * kQueueWords;

  HEADRACE_INLINE void refill(const uint8_t* scan, Words bit) {
    used_ = bit % 8;
    byte_start_ = bit - used_;
    alignas(simd::kCacheLine) uint32_t offsets[kWords];
    store_words(offsets, bit / 8);
    asm("" : "+m"(offsets));  // Loading them is cheaper than extracting them.
    load_big_endian_columns(scan, offsets, queue_);
    drop(used_);
  }

  HEADRACE_INLINE void drop(Words bits) {
#pragma GCC unroll 4
    for (int i = 0; i < kQueueWords; ++i)
      queue_[i] = shift_in(queue_[i], i + 1 < kQueueWords ? queue_[i + 1] : Words{}, bits);
  }

  Words block_, lacking_, table_, found_;
  Words byte_start_, used_;  // In bits: where the last refill began, and how far the reader is from there.
  Words queue_[kQueueWords];
};

}  // namespace headrace::HEADRACE_TARGET::wide
