#include "jpeg/frame.h"

#include "jpeg/headers.h"

namespace headrace::jpeg {

std::optional<Frame> parse_frame(std::span<const uint8_t> file) {
  HeaderReader headers;
  if (!headers.read_first(file) || headers.is_progressive()) return std::nullopt;
  Frame frame = headers.frame();
  const ScanHeader& scan = headers.scan();
  if (scan.member_count != frame.component_count || !scan.has_whole_blocks()) return std::nullopt;
  for (int c = 0; c < frame.component_count; ++c) {
    Component& component = frame.components[c];
    component.dc = scan.members[c].dc;
    component.ac = scan.members[c].ac;
    if (component.dc.symbols.empty() || component.ac.symbols.empty()) return std::nullopt;
    if (std::max(component.across, component.down) > (c == 0 ? 2 : 1)) return std::nullopt;
  }
  frame.restart_interval = scan.restart_interval;
  frame.scan = scan.coded;
  return frame;
}

}  // namespace headrace::jpeg
