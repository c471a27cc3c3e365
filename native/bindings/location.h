// Python's form of a Location, which `fetch/locations.py` describes.
#pragma once

#include <nanobind/nanobind.h>

#include "fetch/location.h"

namespace headrace::bindings {

// It points into the object, which must outlive it.
fetch::Location location_of(nanobind::handle object);

}  // namespace headrace::bindings
