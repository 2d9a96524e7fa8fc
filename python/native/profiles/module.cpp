// The module pmukit._lib.profiles: a recording's samples, and the rows that they add up to. It is a module of
// its own because it needs elfutils.
#include <algorithm>
#include <unordered_map>

#include "../support.hpp"
#include "base/rank.hpp"
#include "base/text.hpp"
#include "pmukit/samples.hpp"
#include "profile/aggregate/rows.hpp"
#include "profile/stream/event_names.hpp"

namespace pmukit::python {
namespace {

struct OpenSamples {
  SampleReader reader;
  Object type = class_named("Sample");
  std::unordered_map<std::string_view, Object> texts;  // The reader's, each made once.

  Object text(std::string_view of_reader) {
    auto known = texts.find(of_reader);
    if (known == texts.end()) known = texts.emplace(of_reader, to_python(of_reader)).first;
    return known->second;
  }
};
using SamplesHandle = Handle<OpenSamples>;

Object open_samples(PyObject* self, PyObject* given) {
  const Arguments arguments(given);
  SampleOptions options;
  options.stacks = arguments.flag("stacks");
  options.inlines = arguments.flag("inlines");
  options.lines = arguments.flag("lines");
  options.demangle = arguments.flag("demangle");
  options.symfs = arguments.text("symfs");
  options.kallsyms = arguments.text("kallsyms");
  const std::string path = arguments.text("path");
  return SamplesHandle::open(self, {take(without_gil([&] { return SampleReader::open(path, options); }))});
}

/// None at the end.
Object next_sample(PyObject* self, PyObject* /*none*/) {
  OpenSamples& open = SamplesHandle::of(self);
  const Sample* sample = take(open.reader.next());
  if (sample == nullptr) return Object::none();
  std::vector<Object> stack;
  for (const CodeLocation* location : sample->stack) {
    for (const CodeLocation::Frame& frame : location->frames) stack.push_back(open.text(frame.function));
  }
  const CodeLocation& own = *sample->stack.front();
  const std::string_view source = own.frames.front().source;
  // In the order of the fields of pmukit.Sample.
  const Object fields[] = {open.text(sample->event),  to_python(sample->period),
                           to_python(sample->time),   to_python(sample->pid),
                           to_python(sample->tid),    to_python(sample->cpu),
                           open.text(sample->comm),   stack.front(),
                           open.text(own.binary),     source.empty() ? Object::none() : open.text(source),
                           to_python(sample->ip),     to_python(sample->data_address),
                           to_python(sample->weight), tuple_of(stack)};
  return Object(PyObject_CallObject(open.type.get(), tuple_of(fields).get()));
}

Object notes_on_samples(PyObject* self, PyObject* /*none*/) {
  return tuple_of(std::vector(SamplesHandle::of(self).reader.notes()));
}

Result<void> add_recordings(profile::Profile& profile, std::span<const std::string> names,
                            const profile::StreamOptions& options) {
  for (const std::string& path : PMUKIT_TRY(expand_input_names(names))) {
    perfdata::Reader recording = PMUKIT_TRY(perfdata::Reader::open(path));
    const auto stream =
        PMUKIT_TRY(profile::SampleStream::open(std::move(recording), profile.frames, options));
    PMUKIT_TRY(profile.add(*stream));
  }
  profile.note_truncated_stacks();
  return {};
}

Object key_object(profile::Key key, const std::string& text) {
  if (!is_number(key)) return to_python(text);
  const double number = parse_double(text).value_or(0);
  return key == profile::Key::time ? to_python(number) : to_python(static_cast<std::int64_t>(number));
}

Object row_record(const profile::Profile& profile, const profile::Event& event, const profile::Row& row) {
  Fields fields;
  for (const profile::Key key : profile.options.keys)
    fields.set(std::string(to_string(key)).c_str(), key_object(key, key_text(profile, row, key)));
  fields.set("self", row.self.percent_of(event.total))
      .set("samples", row.self.samples)
      .set("period", row.self.period);
  if (profile.options.stacks && event.has_stacks())
    fields.set("inclusive", row.inclusive.percent_of(event.total))
        .set("inclusive_samples", row.inclusive.samples);
  return fields.set("event", event.name).dictionary();
}

Object read_profile(PyObject* /*module*/, PyObject* given) {
  const Arguments arguments(given);
  const std::vector<profile::Key> keys = take(profile::parse_keys(arguments.text("sort")));
  const std::string event = arguments.text("event");
  profile::Profile profile{{.keys = keys}};
  if (std::ranges::any_of(keys, profile::is_of_branch)) profile.options.unit = profile::Unit::branch;
  profile.options.stacks =
      profile.options.unit == profile::Unit::event && std::ranges::any_of(keys, profile::is_of_frame);
  profile.options.merges_core_types = profile::EventName(event).core_pmu.empty();
  profile::StreamOptions options;
  options.naming.lines = std::ranges::any_of(keys, profile::is_line);
  options.naming.demangle = arguments.flag("demangle");
  options.naming.inlines = arguments.flag("inlines") && std::ranges::any_of(keys, profile::names_function);
  options.sources.root = arguments.text("symfs");
  options.sources.kallsyms = arguments.text("kallsyms");
  const std::vector<std::string> paths = arguments.texts("paths");
  take(without_gil([&] { return add_recordings(profile, paths, options); }));

  const profile::RowQuery query{.by_inclusive = arguments.flag("children")};
  std::vector<Object> rows;
  for (const profile::EventId id : take(profile.find_events(event))) {
    for (const profile::Row& row : take(tabulate(profile, id, query)))
      rows.push_back(row_record(profile, profile.events[id], row));
  }
  return Fields()
      .set("rows", tuple_of(rows))
      .set("notes", tuple_of(profile.notes))
      .make(class_named("Profile"));
}

Object make_module(PyObject* /*none*/, PyObject* /*none*/) {
  static PyMethodDef functions[] = {{"read_profile", guarded<read_profile>, METH_O}, {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pmukit._lib.profiles", nullptr, -1, functions};
  static PyMethodDef methods[] = {{"_open", guarded<open_samples>, METH_O},
                                  {"next", guarded<next_sample>, METH_NOARGS},
                                  {"notes", guarded<notes_on_samples>, METH_NOARGS},
                                  {}};
  Object module(PyModule_Create(&definition));
  SamplesHandle::add_type(module, "pmukit._lib.profiles.SampleReader", methods);
  return module;
}

}  // namespace
}  // namespace pmukit::python

extern "C" PMUKIT_EXPORT PyObject* PyInit_profiles() {
  return pmukit::python::guarded<pmukit::python::make_module>(nullptr, nullptr);
}
