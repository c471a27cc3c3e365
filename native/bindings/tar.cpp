// A tar's members as Python lists, many at a time.
#include <deque>
#include <system_error>
#include <vector>

#include "bindings/loading.h"
#include "bindings/system_error.h"
#include "bindings/without_gil.h"
#include "tar/file_reader.h"
#include "tar/walker.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

nb::object decoded(std::string_view name) {
  PyObject* text = PyUnicode_DecodeFSDefaultAndSize(name.data(), static_cast<Py_ssize_t>(name.size()));
  if (!text) throw nb::python_error();
  return nb::steal(text);
}

class Columns {
 public:
  void add(const tar::Member& member) {
    if (member.kind != tar::Kind::kFile) {
      others_[nb::int_(names_.size())] = nb::make_tuple(member.kind, decoded(member.target));
    }
    names_.append(decoded(member.name));
    extents_.insert(extents_.end(), {member.offset, member.size});
    if (member.content) {
      PyObject* content =
          PyBytes_FromStringAndSize(member.content->data(), static_cast<Py_ssize_t>(member.content->size()));
      if (!content) throw nb::python_error();
      contents_.append(nb::steal(content));
    } else {
      contents_.append(nb::none());
    }
  }

  nb::object tuple() const {
    if (extents_.empty()) return nb::none();
    const nb::bytes extents(extents_.data(), extents_.size() * sizeof(uint64_t));
    return nb::make_tuple(names_, extents, contents_, others_);
  }

 private:
  nb::list names_, contents_;
  nb::dict others_;
  std::vector<uint64_t> extents_;
};

class TarWalker {
 public:
  explicit TarWalker(uint64_t most_kept) : walker_(most_kept) {}

  nb::object feed(const nb::bytes& chunk) {
    Columns columns;
    std::string_view input(chunk.c_str(), chunk.size());
    while (const tar::Member* member = walker_.next(input)) columns.add(*member);
    return columns.tuple();
  }

  nb::object read(int descriptor, uint64_t file_size, size_t most) {
    size_t count = 0;
    try {
      const WithoutGil unlocked;
      for (; count < most; ++count) {
        const tar::Member* member = reader_.next(walker_, descriptor, file_size);
        if (!member) break;
        Copy& copy = count < copies_.size() ? copies_[count] : copies_.emplace_back();
        copy.member = *member;
        if (member->content) copy.member.content = copy.content.assign(*member->content);
      }
    } catch (const std::system_error& error) {
      raise_system_error(error.code().value(), "");
    }
    Columns columns;
    for (size_t i = 0; i < count; ++i) columns.add(copies_[i].member);
    return columns.tuple();
  }

  bool has_failed() const { return walker_.has_failed(); }
  tar::Damage damage() const { return walker_.damage(); }

 private:
  // Holds a member until the GIL is back. Each read uses the last one's memory again.
  struct Copy {
    tar::Member member;
    std::string content;
  };

  std::deque<Copy> copies_;
  tar::Walker walker_;
  tar::FileReader reader_;
};

}  // namespace

void bind_tar(nb::module_& module) {
  nb::enum_<tar::Kind>(module, "TarKind")
      .value("FOLDER", tar::Kind::kFolder)
      .value("HARD_LINK", tar::Kind::kHardLink)
      .value("SYMBOLIC_LINK", tar::Kind::kSymbolicLink)
      .value("SPARSE", tar::Kind::kSparse)
      .value("OTHER", tar::Kind::kOther);
  nb::enum_<tar::Damage>(module, "TarDamage")
      .value("NONE", tar::Damage::kNone)
      .value("BROKEN", tar::Damage::kBroken)
      .value("DATA_AFTER_END", tar::Damage::kDataAfterEnd)
      .value("TOO_MANY_ZEROS", tar::Damage::kTooManyZeros);
  nb::class_<TarWalker>(module, "TarWalker")
      .def(nb::init<uint64_t>())
      .def("feed", &TarWalker::feed)
      .def("read", &TarWalker::read)
      .def_prop_ro("has_failed", &TarWalker::has_failed)
      .def_prop_ro("damage", &TarWalker::damage);
}

}  // namespace headrace::bindings
