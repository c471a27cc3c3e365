// The inverse DCT, with exactly the results of libjpeg's accurate integer method. Each lane holds one block.
//
// A pass works on four columns or rows at once, and wants its eight inputs as four pairs for `madd16`:
// (0, 4), (2, 6), (1, 3) and (5, 7). The entropy decoder scatters coefficients anyway, so it writes them
// straight into that form. Columns are in the same order, which makes the first pass's output fall into
// pairs for the second, and halves the transposition between the two.
#pragma once

#include <array>

#include "jpeg/frame.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

// kLanes blocks that lie side by side in the image. Vector 4h + p holds pair p of rows, for half h of the
// columns.
inline constexpr int kGroupSize = kLanes * jpeg::kBlockSize;
inline constexpr int kVectorSize = kBytes / 2;

// Where each coefficient of a group's first block lies, in zigzag order. Each further block is 8 further on.
inline constexpr auto kPlaceInGroup = [] {
  constexpr std::array kRank{0, 4, 2, 5, 1, 6, 3, 7};  // Of each index in the order 0 4 2 6 1 3 5 7.
  std::array<uint16_t, jpeg::kBlockSize> places{};
  int zigzag = 0;
  for (int diagonal = 0; diagonal < 2 * jpeg::kBlockSide - 1; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int y = diagonal % 2 ? step : diagonal - step, x = diagonal - y;
      if (x >= jpeg::kBlockSide || y >= jpeg::kBlockSide) continue;
      const int vector = kRank[x] / 4 * 4 + kRank[y] / 2;
      places[zigzag++] = static_cast<uint16_t>(vector * kVectorSize + kRank[x] % 4 * 2 + kRank[y] % 2);
    }
  }
  return places;
}();

struct Line {
  Vec at[jpeg::kBlockSide];
};

// One pass. The weights are libjpeg's 13-bit constants, multiplied out so that each input is used once per
// output. The results are still to be shifted.
template <int Shift>
HEADRACE_INLINE Line idct_pass(Vec in04, Vec in26, Vec in13, Vec in57, int32_t offset) {
  const Vec rounding = splat32((1 << (Shift - 1)) + (offset << Shift));
  const Vec sum = add_madd16(rounding, in04, splat_pair(8192, 8192));
  const Vec difference = add_madd16(rounding, in04, splat_pair(8192, -8192));
  const Vec outer = madd16(in26, splat_pair(10703, 4433));
  const Vec inner = madd16(in26, splat_pair(4433, -10704));

  Line out;
  const auto butterfly = [&](int i, Vec even, Vec weights13, Vec weights57) {
    const Vec odd = add_madd16(madd16(in13, weights13), in57, weights57);
    out.at[i] = add32(even, odd);
    out.at[7 - i] = sub32(even, odd);
  };
  butterfly(0, add32(sum, outer), splat_pair(11363, 9633), splat_pair(6437, 2260));
  butterfly(1, add32(difference, inner), splat_pair(9633, -2259), splat_pair(-11362, -6436));
  butterfly(2, sub32(difference, inner), splat_pair(6437, -11362), splat_pair(2261, 9633));
  butterfly(3, sub32(sum, outer), splat_pair(2260, -6436), splat_pair(9633, -11363));
  return out;
}

// Dequantises and transforms a group into 8 rows of 8 * kLanes samples.
HEADRACE_INLINE void idct_group(const int16_t* coefficients, const int16_t* quantizers, uint8_t* to,
                                ptrdiff_t stride) {
  constexpr int kColumnShift = 11, kRowShift = 18, kMidGrey = 128;
  static constexpr std::array<uint8_t, 16> kTranspose4x4{0, 4, 8,  12, 1, 5, 9,  13,
                                                         2, 6, 10, 14, 3, 7, 11, 15};
  const auto input = [&](int vector) {
    return mul16(load(coefficients + vector * kVectorSize), load(quantizers + vector * kVectorSize));
  };

  Vec pairs[2][4];  // For the upper and the lower four rows.
#pragma GCC unroll 2
  for (int half = 0; half < 2; ++half) {
    const int first = 4 * half;
    const Line rows =
        idct_pass<kColumnShift>(input(first), input(first + 1), input(first + 2), input(first + 3), 0);
#pragma GCC unroll 2
    for (int lower = 0; lower < 2; ++lower) {
      const auto row = [&](int i) { return shift_right32<kColumnShift>(rows.at[4 * lower + i]); };
      const Vec top = pack32to16(row(0), row(1)), bottom = pack32to16(row(2), row(3));
      pairs[lower][2 * half] = evens32(top, bottom);
      pairs[lower][2 * half + 1] = odds32(top, bottom);
    }
  }

#pragma GCC unroll 2
  for (const auto& in : pairs) {
    const Line columns = idct_pass<kRowShift>(in[0], in[1], in[2], in[3], kMidGrey);
    const auto as_rows = [&](const Vec* column) {
      const Vec bytes = pack16to8(shift_and_pack32to16<kRowShift>(column[0], column[1]),
                                  shift_and_pack32to16<kRowShift>(column[2], column[3]));
      return shuffle8(bytes, splat_lane(kTranspose4x4));
    };
    const Vec left = as_rows(columns.at), right = as_rows(columns.at + 4);
    store_halves(to, to + stride, zip_low32(left, right));
    store_halves(to + 2 * stride, to + 3 * stride, zip_high32(left, right));
    to += 4 * stride;
  }
}

}  // namespace headrace::HEADRACE_TARGET
