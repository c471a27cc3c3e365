#include "bindings/location.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

constexpr size_t kTarNumbers = 3, kZipNumbers = 6;

std::string_view view_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

}  // namespace

fetch::Location location_of(nb::handle object) {
  if (nb::isinstance<nb::bytes>(object)) return {{}, {}, view_of(object)};

  const auto place = nb::cast<nb::tuple>(object);
  if (place.size() != 2) throw nb::type_error("a location is bytes, or a path and a member");
  const std::string_view path = view_of(place[0]);
  if (place[1].is_none()) return {path};

  const auto numbers = nb::cast<nb::tuple>(place[1]);
  if (numbers.size() != kTarNumbers && numbers.size() != kZipNumbers)
    throw nb::type_error("a member is three numbers, or six in a zip");
  uint64_t at[kZipNumbers] = {};
  // A damaged zip can give a negative offset, which then lies past the end of any file.
  for (size_t i = 0; i < numbers.size(); ++i) at[i] = static_cast<uint64_t>(nb::cast<int64_t>(numbers[i]));
  fetch::Member member{at[0], at[1], at[2], fetch::ZipEntry{at[3], at[4], at[5]}};
  if (numbers.size() == kTarNumbers) member.zip.reset();
  return {path, member};
}

}  // namespace headrace::bindings
