// The operations on words for AVX-512. words_plain.h says what each means.
#pragma once

namespace headrace::avx512 {

HEADRACE_INLINE Vec as_vec(Words words) { return reinterpret_cast<Vec>(words); }
HEADRACE_INLINE Words as_words(Vec v) { return reinterpret_cast<Words>(v); }

HEADRACE_INLINE Mask below(Words a, Words b, Mask among = kAllWords) {
  return _mm512_mask_cmplt_epu32_mask(among, as_vec(a), as_vec(b));
}
HEADRACE_INLINE Mask at_least(Words a, Words b) { return _mm512_cmpge_epu32_mask(as_vec(a), as_vec(b)); }
HEADRACE_INLINE Mask equal(Words a, Words b) { return _mm512_cmpeq_epu32_mask(as_vec(a), as_vec(b)); }
HEADRACE_INLINE Words choose(Mask mask, Words chosen, Words others) {
  return as_words(_mm512_mask_mov_epi32(as_vec(others), mask, as_vec(chosen)));
}
HEADRACE_INLINE Words maximum(Words a, Words b) { return as_words(_mm512_max_epu32(as_vec(a), as_vec(b))); }
template <int Byte>
HEADRACE_INLINE Words add_byte(Words a, Words b) {
  return as_words(_mm512_mask_add_epi8(as_vec(a), 0x1111111111111111ull << Byte, as_vec(a), as_vec(b)));
}
template <int Byte>
HEADRACE_INLINE Words sub_byte(Words a, Words b) {
  return as_words(_mm512_mask_sub_epi8(as_vec(a), 0x1111111111111111ull << Byte, as_vec(a), as_vec(b)));
}
HEADRACE_INLINE Words saturating_sub8(Words a, Words b) {
  return as_words(_mm512_subs_epu8(as_vec(a), as_vec(b)));
}

HEADRACE_INLINE Words shift_in(Words high, Words low, Words count) {
  return as_words(_mm512_shldv_epi32(as_vec(high), as_vec(low), as_vec(count)));
}

HEADRACE_INLINE Words gather(const uint32_t* table, Words indices, Mask mask, Words others) {
  return as_words(_mm512_mask_i32gather_epi32(as_vec(others), mask, as_vec(indices), table, sizeof *table));
}
HEADRACE_INLINE Words look_up_16(const uint32_t* table, Words indices) {
  return as_words(_mm512_permutexvar_epi32(as_vec(indices), load(table)));
}
HEADRACE_INLINE Words look_up_32(const uint32_t* table, Words indices) {
  return as_words(_mm512_permutex2var_epi32(load(table), as_vec(indices), load(table + kWords)));
}
HEADRACE_INLINE Words look_up_low_halves(const uint16_t* table, Words words) {
  return as_words(_mm512_mask2_permutex2var_epi16(load(table), as_vec(words), 0x55555555, load(table + 32)));
}

HEADRACE_INLINE uint64_t bytes_equal(Vec v, uint8_t byte) {
  return _mm512_cmpeq_epi8_mask(v, _mm512_set1_epi8(static_cast<char>(byte)));
}
// Merging, because some CPUs make the zeroing form wait for its destination.
HEADRACE_INLINE Vec compress8(Vec v, uint64_t kept) { return _mm512_mask_compress_epi8(v, kept, v); }

// Within each lane of 16 bytes.
HEADRACE_INLINE void transpose_4x4(Words* rows) {
  const Vec a = zip_low32(as_vec(rows[0]), as_vec(rows[1])), b = zip_high32(as_vec(rows[0]), as_vec(rows[1]));
  const Vec c = zip_low32(as_vec(rows[2]), as_vec(rows[3])), d = zip_high32(as_vec(rows[2]), as_vec(rows[3]));
  rows[0] = as_words(_mm512_unpacklo_epi64(a, c));
  rows[1] = as_words(_mm512_unpackhi_epi64(a, c));
  rows[2] = as_words(_mm512_unpacklo_epi64(b, d));
  rows[3] = as_words(_mm512_unpackhi_epi64(b, d));
}

HEADRACE_INLINE void load_big_endian_columns(const uint8_t* base, const uint32_t* offsets, Words* columns) {
  static constexpr std::array<uint8_t, 16> kReversed{3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12};
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    Vec v = _mm512_castsi128_si512(load_lane(base + offsets[i]));
    v = _mm512_inserti32x4(v, load_lane(base + offsets[i + 4]), 1);
    v = _mm512_inserti32x4(v, load_lane(base + offsets[i + 8]), 2);
    v = _mm512_inserti32x4(v, load_lane(base + offsets[i + 12]), 3);
    columns[i] = as_words(shuffle8(v, splat_lane(kReversed)));
  }
  transpose_4x4(columns);
}

HEADRACE_INLINE void append_columns(const Words* from, uint32_t least, uint32_t** ends) {
  Words rows[kWords];
#pragma GCC unroll 16
  for (int i = 0; i < kWords; ++i) rows[i] = from[i];
  const auto append = [&](int column, Vec words) {
    const Mask kept = _mm512_cmpge_epu32_mask(words, splat32(static_cast<int32_t>(least)));
    uint32_t* const end = ends[column];
    store(end, _mm512_mask_compress_epi32(words, kept, words));
    ends[column] = end + __builtin_popcount(kept);
  };
#pragma GCC unroll 4
  for (int i = 0; i < kWords; i += 4) transpose_4x4(rows + i);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    constexpr int kEven = 0b10'00'10'00, kOdd = 0b11'01'11'01;
    const Vec a = _mm512_shuffle_i32x4(as_vec(rows[i]), as_vec(rows[i + 4]), kEven);
    const Vec b = _mm512_shuffle_i32x4(as_vec(rows[i]), as_vec(rows[i + 4]), kOdd);
    const Vec c = _mm512_shuffle_i32x4(as_vec(rows[i + 8]), as_vec(rows[i + 12]), kEven);
    const Vec d = _mm512_shuffle_i32x4(as_vec(rows[i + 8]), as_vec(rows[i + 12]), kOdd);
    append(i, _mm512_shuffle_i32x4(a, c, kEven));
    append(i + 4, _mm512_shuffle_i32x4(b, d, kEven));
    append(i + 8, _mm512_shuffle_i32x4(a, c, kOdd));
    append(i + 12, _mm512_shuffle_i32x4(b, d, kOdd));
  }
}

}  // namespace headrace::avx512
