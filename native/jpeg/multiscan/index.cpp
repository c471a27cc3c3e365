#include "jpeg/multiscan/index.h"

#include <cstring>
#include <stdexcept>

namespace headrace::jpeg::multiscan {
namespace {

constexpr uint8_t kMore = 0x80;

void append(std::vector<uint8_t>& bytes, uint64_t number) {
  for (; number >= kMore; number >>= 7) bytes.push_back(static_cast<uint8_t>(number | kMore));
  bytes.push_back(static_cast<uint8_t>(number));
}

// The sign goes to the lowest bit, so that small differences are small numbers.
uint16_t fold(int16_t difference) { return static_cast<uint16_t>(difference << 1 ^ difference >> 15); }
int unfold(uint16_t number) { return number >> 1 ^ -(number & 1); }

template <class Visit>
void for_each_predictor(const ScanLayout& layout, Visit visit) {
  if (layout.coding != Coding::sequential && layout.coding != Coding::dc_first) return;
  for (int c = layout.blocks[0].component; c <= layout.blocks[layout.block_count - 1].component; ++c)
    visit(c);
}

}  // namespace

Columns::Columns(const Frame& frame) {
  constexpr int kLeastWidth = 128, kMostColumns = 32;
  mcus = std::max(kLeastWidth / frame.mcu_width(), simd::divide_up(frame.mcus_across(), kMostColumns));
  count = std::max(frame.size.width / (mcus * frame.mcu_width()), 1);
}

void IndexWriter::start(int columns, size_t scans) {
  columns_.resize(columns);
  for (Column& column : columns_) {
    column.bytes.clear();
    column.last.assign(scans, {});
  }
}

void IndexWriter::add(int column, size_t scan, const ScanLayout& layout, const ScanState& state) {
  std::vector<uint8_t>& bytes = columns_[column].bytes;
  ScanState& last = columns_[column].last[scan];
  append(bytes, uint64_t{state.bit - last.bit} << 1 | (state.empty_blocks > 0));
  if (state.empty_blocks > 0) append(bytes, state.empty_blocks);
  for_each_predictor(layout,
                     [&](int c) { append(bytes, fold(static_cast<int16_t>(state.dc[c] - last.dc[c]))); });
  last = state;
}

std::vector<SeekPoint> IndexWriter::finish() const {
  std::vector<uint8_t> bytes;
  for (const Column& column : columns_) append(bytes, column.bytes.size());
  for (const Column& column : columns_) bytes.insert(bytes.end(), column.bytes.begin(), column.bytes.end());
  std::vector<SeekPoint> points(simd::divide_up(bytes.size(), sizeof(SeekPoint)));
  std::memcpy(static_cast<void*>(points.data()), bytes.data(), bytes.size());
  return points;
}

IndexReader::IndexReader(std::span<const SeekPoint> index, int columns, int column)
    : rest_(reinterpret_cast<const uint8_t*>(index.data()), index.size_bytes()) {
  uint64_t start = 0;
  for (int i = 0; i < columns; ++i) {
    const uint64_t size = number();
    if (i < column) start += size;
  }
  if (start > rest_.size()) throw std::invalid_argument(kWrongIndex);
  rest_ = rest_.subspan(start);
}

void IndexReader::read(const ScanLayout& layout, ScanState& state) {
  const uint64_t head = number();
  state.bit += static_cast<uint32_t>(head >> 1);
  state.empty_blocks = head & 1 ? static_cast<uint16_t>(number()) : 0;
  for_each_predictor(layout, [&](int c) {
    state.dc[c] = static_cast<int16_t>(state.dc[c] + unfold(static_cast<uint16_t>(number())));
  });
}

uint64_t IndexReader::number() {
  constexpr int kMostBits = 35;
  uint64_t sum = 0;
  for (int shift = 0; shift < kMostBits && !rest_.empty(); shift += 7) {
    const uint8_t byte = rest_.front();
    rest_ = rest_.subspan(1);
    sum |= uint64_t{byte} % kMore << shift;
    if (byte < kMore) return sum;
  }
  throw std::invalid_argument(kWrongIndex);
}

}  // namespace headrace::jpeg::multiscan
