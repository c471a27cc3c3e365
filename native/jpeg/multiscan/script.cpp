#include "jpeg/multiscan/script.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "jpeg/markers.h"

namespace headrace::jpeg::multiscan {
namespace {

using Found = HeaderReader::Found;
using simd::divide_up;

std::span<const ScanHeader::Member> members_of(const ScanHeader& header) {
  return std::span(header.members).first(header.member_count);
}

Coding coding_of(const ScanHeader& header, bool is_progressive) {
  if (!is_progressive) return Coding::sequential;
  if (header.first == 0) return header.high == 0 ? Coding::dc_first : Coding::dc_refinement;
  return header.high == 0 ? Coding::ac_first : Coding::ac_refinement;
}

bool is_well_formed(const ScanHeader& header, Coding coding) {
  if (coding == Coding::sequential) return header.has_whole_blocks();
  if (header.low > kMaxLowBit || (header.high != 0 && header.high != header.low + 1)) return false;
  if (header.first == 0) return header.last == 0;
  return header.first <= header.last && header.last < kBlockSize && header.member_count == 1;
}

// A scan of one component leaves out the blocks that only fill up the frame's last MCUs.
image::Size mcus_of(const Frame& frame, const ScanHeader& header) {
  if (header.member_count > 1) return {frame.mcus_across(), frame.mcus_down()};
  const Component& component = frame.components[header.members[0].component];
  return {divide_up(frame.size.width * component.across, frame.mcu_width()),
          divide_up(frame.size.height * component.down, frame.mcu_height())};
}

int mcu_blocks_of(const Frame& frame, const ScanHeader& header) {
  if (header.member_count == 1) return 1;
  int blocks = 0;
  for (const auto& member : members_of(header))
    blocks += frame.components[member.component].across * frame.components[member.component].down;
  return blocks;
}

std::span<const uint8_t> after_scan(std::span<const uint8_t> coded) {
  const auto ends_scan = [](uint8_t first, uint8_t second) {
    const bool is_restart = second >= kFirstRestart && second < kFirstRestart + kRestartMarkers;
    return first == kPrefix && second != kPrefix && second != kStuffing && !is_restart;
  };
  return {std::adjacent_find(coded.begin(), coded.end(), ends_scan), coded.end()};
}

}  // namespace

bool Script::read(std::span<const uint8_t> file, const jpeg::Kernels& kernels) {
  HeaderReader headers;
  if (!headers.read_first(file)) return false;
  frame_ = headers.frame();
  scans_.clear();
  bounds_.assign(1, 0);
  bytes_ = memory_.take(headers.scan().coded.size() + kPadding);
  for (auto& bits : lowest_bits_) bits.fill(kUncoded);
  is_unusual_ = false;

  // After a sequential scan of every component, libjpeg has its picture.
  const bool has_one_scan =
      !headers.is_progressive() && headers.scan().member_count == frame_.component_count;
  Found found = Found::scan;
  bool follows = true;  // Whether every scan so far fits.
  for (int count = 1; found == Found::scan; ++count) {
    if (count > kMaxScans) {
      throw std::runtime_error("JPEG has more than " + std::to_string(kMaxScans) +
                               " scans; rewrite it without loss with jpegtran");
    }
    const ScanHeader& header = headers.scan();
    const Coding coding = coding_of(header, headers.is_progressive());
    follows = follows && fits(header, coding);
    const auto rest = follows ? header.coded.subspan(add(header, coding, kernels)) : after_scan(header.coded);
    found = has_one_scan ? Found::end_of_image : headers.read_next(rest);
  }
  if (scans_.empty()) return false;
  frame_ = headers.frame();
  std::fill_n(bytes_.data() + bounds_.back() / 8, kPadding, 0);
  judge_ending(follows ? found : Found::unusual);
  return true;
}

// Whether the scan has its tables, and takes up each coefficient where earlier scans left it.
bool Script::fits(const ScanHeader& header, Coding coding) const {
  if (!is_well_formed(header, coding) || mcu_blocks_of(frame_, header) > kMaxMcuBlocks) return false;
  const int expected = header.high == 0 ? kUncoded : header.high;
  return std::ranges::all_of(members_of(header), [&](const ScanHeader::Member& member) {
    if (header.first == 0 && header.high == 0 && member.dc.symbols.empty()) return false;
    if (header.last > 0 && member.ac.symbols.empty()) return false;
    const auto& bits = lowest_bits_[member.component];
    if (header.first > 0 && bits[0] == kUncoded) return false;
    return std::all_of(bits.begin() + header.first, bits.begin() + header.last + 1,
                       [&](int bit) { return bit == expected; });
  });
}

// Returns how many bytes of the file the scan takes.
size_t Script::add(const ScanHeader& header, Coding coding, const jpeg::Kernels& kernels) {
  const image::Size mcus = mcus_of(frame_, header);
  const size_t count = mcus.pixels(),
               restarts = header.restart_interval ? (count - 1) / header.restart_interval : 0;
  if (2 * restarts > header.coded.size()) throw std::runtime_error(kEndsEarly);

  const size_t first_interval = bounds_.size() - 1;
  const uint32_t start = bounds_.back();
  bounds_.resize(bounds_.size() + restarts + 1);
  Scan scan{bytes_.subspan(start / 8), std::span(bounds_).subspan(first_interval + 1, restarts)};
  if (!kernels.unstuff(header.coded, scan))
    throw std::runtime_error("JPEG ends early, or lacks a restart marker");
  for (uint32_t& bit : scan.restarts) bit += start;
  bounds_.back() = start + static_cast<uint32_t>(8 * scan.bytes.size());
  // A DC coefficient takes a bit or more, so a short file cannot claim a size that makes us allocate much.
  if (header.first == 0 && count * mcu_blocks_of(frame_, header) > 8 * scan.bytes.size())
    throw std::runtime_error(kEndsEarly);

  is_unusual_ |= scan.has_stray_fill;
  for (const auto& member : members_of(header))
    std::fill_n(&lowest_bits_[member.component][header.first], header.last - header.first + 1, header.low);
  scans_.push_back({header, coding, mcus, first_interval});
  return scan.coded_size;
}

// Whether the first coefficients of every component have all their bits.
bool Script::is_precise(int coefficients) const {
  return std::ranges::all_of(std::span(lowest_bits_).first(frame_.component_count), [&](const auto& bits) {
    return std::count(bits.begin(), bits.begin() + coefficients, 0) == coefficients;
  });
}

void Script::judge_ending(Found found) {
  // libjpeg guesses what is missing of these from the neighbouring blocks.
  constexpr int kSmoothedCoefficients = 10;
  const bool lacks_component = std::ranges::any_of(std::span(lowest_bits_).first(frame_.component_count),
                                                   [](const auto& bits) { return bits[0] == kUncoded; });
  if (found == Found::end_of_file ? !is_precise(kBlockSize) : found == Found::end_of_image && lacks_component)
    throw std::runtime_error(kEndsEarly);
  // Without an end marker, the last scan may be the zeros of an unfinished download, which are valid codes.
  is_unusual_ |= found != Found::end_of_image || !is_precise(kSmoothedCoefficients);
}

}  // namespace headrace::jpeg::multiscan
