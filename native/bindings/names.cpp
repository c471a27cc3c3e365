// Which paths share their folder, their key or their ending. `rules/grouping.py` explains those parts.
#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bindings/loading.h"
#include "bindings/without_gil.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

// Takes one text for each path, and gives the place of the first path that had the same.
class FirstPlaces {
 public:
  int64_t of(std::string_view text, int64_t place) {
    if (place == 0 || text != last_) last_place_ = places_.try_emplace(text, place).first->second;
    last_ = text;
    return last_place_;
  }

 private:
  std::unordered_map<std::string_view, int64_t> places_;
  std::string_view last_;  // Neighbours mostly agree, which saves a look-up.
  int64_t last_place_ = 0;
};

nb::bytes first_alike(const nb::bytes& paths) {
  std::string_view rest(paths.c_str(), paths.size());
  std::vector<int64_t> rows;
  {
    const WithoutGil unlocked;
    FirstPlaces folders, keys, endings;
    for (int64_t place = 0; rest.find('\0') != rest.npos; ++place) {
      const std::string_view path = rest.substr(0, rest.find('\0'));
      rest.remove_prefix(path.size() + 1);
      const size_t name = path.rfind('/') + 1, dot = std::min(path.find('.', name), path.size());
      rows.push_back(folders.of(path.substr(0, name), place));
      rows.push_back(keys.of(path.substr(0, dot), place));
      rows.push_back(endings.of(path.substr(std::min(dot + 1, path.size())), place));
    }
  }
  return nb::bytes(rows.data(), rows.size() * sizeof(int64_t));
}

}  // namespace

void bind_names(nb::module_& module) { module.def("first_alike", first_alike); }

}  // namespace headrace::bindings
