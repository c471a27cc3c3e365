// Lists the members of an uncompressed tar on disk, by feeding a Walker only the parts that it needs to see.
#pragma once

#include <vector>

#include "tar/walker.h"

namespace headrace::tar {

class FileReader {
 public:
  // The next member, or null once the walk is over. Throws std::system_error.
  const Member* next(Walker& walker, int descriptor, uint64_t file_size);

 private:
  std::vector<char> buffer_;
  std::string_view unread_;
  size_t read_size_ = 0;
};

}  // namespace headrace::tar
