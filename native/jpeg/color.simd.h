// Chroma upsampling with libjpeg's triangle filter, and YCbCr to RGB with its rounding.
// A vector of pixels is split into even and odd ones, 16 bits each, which is how upsampling yields them.
#pragma once

#include "jpeg/kernels.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

struct EvenOdd {
  Vec even, odd;
};

HEADRACE_INLINE EvenOdd load_even_odd(const uint8_t* from) {
  const Vec bytes = load(from);
  return {bit_and(bytes, splat16(0xFF)), shift_right_unsigned16<8>(bytes)};
}

HEADRACE_INLINE void store_even_odd(uint8_t* to, Vec even, Vec odd) {
  static constexpr std::array<uint8_t, 16> kAlternate{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  store(to, shuffle8(pack16to8(even, odd), splat_lane(kAlternate)));
}

HEADRACE_INLINE Vec three_to_one(Vec near, Vec far) { return add16(mul16(near, splat16(3)), far); }

template <int Shift>
HEADRACE_INLINE Vec descale(Vec sum, int16_t bias) {
  return shift_right_unsigned16<Shift>(add16(sum, splat16(bias)));
}

// Chroma for the pixels from `x` on. libjpeg alternates its rounding between neighbours, hence the biases.
template <int Across, int Down>
HEADRACE_INLINE EvenOdd upsample(const uint8_t* near, const uint8_t* far, bool is_lower, int x) {
  if constexpr (Across == 1 && Down == 1) {
    return load_even_odd(near + x);
  } else if constexpr (Across == 1) {
    const EvenOdd a = load_even_odd(near + x), b = load_even_odd(far + x);
    const int16_t bias = is_lower ? 2 : 1;
    return {descale<2>(three_to_one(a.even, b.even), bias), descale<2>(three_to_one(a.odd, b.odd), bias)};
  } else {
    const auto column = [&](int i) {
      return Down == 2 ? three_to_one(load_widened(near + i), load_widened(far + i)) : load_widened(near + i);
    };
    const Vec centre = column(x / 2);
    const Vec even = three_to_one(centre, column(x / 2 - 1)), odd = three_to_one(centre, column(x / 2 + 1));
    if constexpr (Down == 2) return {descale<4>(even, 8), descale<4>(odd, 7)};
    return {descale<2>(even, 1), descale<2>(odd, 2)};
  }
}

struct Rgb {
  Vec red, green, blue;
};

// R = Y + 1.402 Cr, G = Y - 0.34414 Cb - 0.71414 Cr and B = Y + 1.772 Cb. The fractions are what remains
// after whole multiples, chosen so that all 256 chroma values round as they do in libjpeg.
HEADRACE_INLINE Rgb convert(Vec luma, Vec cb, Vec cr) {
  cb = sub16(cb, splat16(128));
  cr = sub16(cr, splat16(128));
  const auto green_part = [](Vec pairs) {
    return shift_right32<16>(add32(madd16(pairs, splat_pair(-22554, 18734)), splat32(1 << 15)));
  };
  return {add16(add16(luma, cr), scale16(cr, splat16(13173))),
          add16(sub16(luma, cr), pack32to16(green_part(zip_low16(cb, cr)), green_part(zip_high16(cb, cr)))),
          add16(add16(luma, add16(cb, cb)), scale16(cb, splat16(-7471)))};
}

template <int Across, int Down>
void convert_row(const jpeg::YccRow row, int width, const image::MutableRows rgb) {
  for (int x = 0; x < width; x += kBytes) {
    const EvenOdd luma = load_even_odd(row.luma + x);
    const EvenOdd cb = upsample<Across, Down>(row.near[0], row.far[0], row.is_lower, x);
    const EvenOdd cr = upsample<Across, Down>(row.near[1], row.far[1], row.is_lower, x);
    const Rgb even = convert(luma.even, cb.even, cr.even), odd = convert(luma.odd, cb.odd, cr.odd);
    store_even_odd(rgb[0] + x, even.red, odd.red);
    store_even_odd(rgb[1] + x, even.green, odd.green);
    store_even_odd(rgb[2] + x, even.blue, odd.blue);
  }
}

inline void to_rgb(jpeg::Subsampling subsampling, const jpeg::YccRow& row, int width,
                   const image::MutableRows& rgb) {
  constexpr decltype(&convert_row<1, 1>) kBySampling[2][2] = {{convert_row<1, 1>, convert_row<1, 2>},
                                                              {convert_row<2, 1>, convert_row<2, 2>}};
  kBySampling[subsampling.across - 1][subsampling.down - 1](row, width, rgb);
}

}  // namespace headrace::HEADRACE_TARGET
