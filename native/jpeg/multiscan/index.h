// The seek index of a file with several scans: each scan's state at a few columns, in each of its rows.
//
// A decode reads each row from the last column before its crop, and so needs the states of that column alone.
// The index starts with the byte length of each column. A column lists its states in the order in which the
// decoder meets them, each as its difference from the same scan's state before. All numbers take 7 bits a
// byte. The bytes travel as seek points, which is what the store of indexes and its cache hold.
#pragma once

#include <span>
#include <vector>

#include "jpeg/multiscan/kernels.h"
#include "jpeg/seek_point.h"

namespace headrace::jpeg::multiscan {

inline constexpr char kWrongIndex[] = "the seek index does not belong to this image";

// Columns are equally wide but for the last, which takes the rest as well: few crops start that far right.
struct Columns {
  explicit Columns(const Frame& frame);

  int of(int mcu) const { return std::min(mcu / mcus, count - 1); }

  int mcus, count;
};

class IndexWriter {
 public:
  void start(int columns, size_t scans);
  void add(int column, size_t scan, const ScanLayout& layout, const ScanState& state);
  std::vector<SeekPoint> finish() const;

 private:
  struct Column {
    std::vector<uint8_t> bytes;
    std::vector<ScanState> last;  // By scan.
  };
  std::vector<Column> columns_;
};

// Throws std::invalid_argument where the index ends too soon.
class IndexReader {
 public:
  IndexReader(std::span<const SeekPoint> index, int columns, int column);

  // Turns the last state that was read for a scan into its next.
  void read(const ScanLayout& layout, ScanState& state);

 private:
  uint64_t number();

  std::span<const uint8_t> rest_;
};

}  // namespace headrace::jpeg::multiscan
