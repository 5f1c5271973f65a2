#include "adapters/job/stored_script.hpp"

#include "adapters/job/places.hpp"
#include "engine/store/frames.hpp"
#include "engine/store/pack.hpp"

namespace whilst {
namespace {

Location stored_at(const std::string& value) { return Location::of_argument("stored flag", value); }

template <class T>
std::vector<T> listed(const std::optional<T>& value) {
  return value ? std::vector{*value} : std::vector<T>();
}

template <class T>
std::optional<T> take_optional(Unpacker& in) {
  const auto values = in.take<std::vector<T>>();
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

}  // namespace

Schema StoredInput::schema() const {
  Schema all;
  for (const auto& [column, type] : columns) all.push_back({column, type});
  return all;
}

void StoredInput::set_options(const InputOptions& given) {
  const Length delay = given.delay.value_or(0);
  options = pack(given.time, given.arrival, given.empty, given.never_stalls, given.points,
                 given.source, listed(given.advance), listed(given.progress), listed(given.late),
                 listed(given.on_error), given.delay.has_value(), delay.ticks(), delay.kind(),
                 given.idle.value_or(Duration(-1)).count());
}

InputOptions StoredInput::input_options() const {
  InputOptions own;
  Unpacker in(options);
  in(own.time, own.arrival, own.empty, own.never_stalls, own.points, own.source);
  own.advance = take_optional<Advance>(in);
  own.progress = take_optional<Progress>(in);
  own.late = take_optional<Late>(in);
  own.on_error = take_optional<OnError>(in);
  const auto has_delay = in.take<bool>();
  const auto [delay, kind] = in.take<std::pair<Time, TimeKind>>();
  if (has_delay) own.delay = kind == TimeKind::calendar ? Length(Duration(delay)) : Length(delay);
  if (const auto idle = in.take<Time>(); idle >= 0) own.idle = Duration(idle);
  return own;
}

StoredScript StoredScript::of(const sql::Program& program, const Bindings& bindings) {
  StoredScript stored;
  stored.name = program.source().name;
  stored.text = program.source().text;
  stored.imports = *program.source().imports;
  for (const auto& [input, place] : bindings.inputs)
    stored.input_places.emplace_back(input, place.text);
  for (const auto& [output, place] : bindings.outputs)
    stored.output_places.emplace_back(output, place.text);
  for (const Setting& setting : bindings.for_every_output)
    stored.options.push_back({"", {setting.name, setting.value}});
  for (const auto& [owner, setting] : bindings.options)
    stored.options.push_back({owner, {setting.name, setting.value}});
  for (const sql::Override& given : bindings.constants)
    stored.constants.emplace_back(given.name.text, given.value);
  return stored;
}

SourceText StoredScript::source(std::filesystem::path folder) const {
  return {name + ", as it was", text, std::move(folder), false, imports};
}

Bindings StoredScript::bindings(Extensions extensions) const {
  Bindings own;
  own.extensions = std::move(extensions);
  for (const auto& [input, place] : input_places)
    own.inputs.push_back({input, {place, stored_at(place)}});
  for (const auto& [output, place] : output_places)
    own.outputs.push_back({output, {place, stored_at(place)}});
  for (const auto& [owner, option] : options) {
    const Setting setting{option.first, option.second, stored_at(option.first),
                          stored_at(option.second)};
    owner.empty() ? own.for_every_output.push_back(setting)
                  : own.options.push_back({owner, setting});
  }
  for (const auto& [constant, value] : constants)
    own.constants.push_back({{constant, stored_at(constant)}, value});
  return own;
}

bool StoredScript::has_text_of(const sql::Program& program) const {
  return text == program.source().text && imports == program.source().imports;
}

const StoredInput* StoredScript::input(const std::string& input_name) const {
  const auto found = std::ranges::find(inputs, input_name, &StoredInput::name);
  return found == inputs.end() ? nullptr : &*found;
}

std::string fingerprint_of(const sql::Declaration& input, const sql::Program& program) {
  Packer out;
  if (input.place) {
    const std::filesystem::path place = input.place->text;
    out(place.lexically_proximate(input.place->at.folder()).string(),
        program.reads_file_names() && !is_address(input.place->text));
  }
  for (const Setting& setting : input.settings.all()) {
    const bool has_constant = setting.expression && setting.value.find('@') != std::string::npos;
    out(setting.name, setting.value, has_constant ? checksum(program.source().text) : 0);
  }
  for (const Field& column : input.columns.value_or(Schema())) out(column.name, column.type);
  for (const Field& column : input.message_columns) out(column.name);
  for (const auto& [column, path] : input.paths) out(column, path.text);
  return std::to_string(checksum(out.bytes()));
}

}  // namespace whilst
