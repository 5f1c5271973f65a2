#include "adapters/c/batches.hpp"
#include "adapters/c/calls.hpp"

using namespace whilst;

struct whilst_query {
  explicit whilst_query(hosted::ScriptSource given) {
    std::string notices;
    hosted::Script script(std::move(given),
                          {.notify = [&](const std::string& line) { notices += line + '\n'; }});
    source = script.source();
    bytes = source.to_bytes();
    for (std::size_t i = 0; i < script.inputs().size(); ++i)
      add_input(script.inputs()[i], script.use_of(i));
    for (std::size_t i = 0; i < script.outputs().size(); ++i)
      add_output(script.outputs()[i],
                 script.declared_outputs()[i].place.value_or(sql::Name()).text);
    description = {inputs.size(),
                   outputs.size(),
                   script.plan().time_kind() == TimeKind::ticks,
                   script.grouping().obstacle.empty(),
                   keep(script.grouping().describe(script.plan().internals())),
                   keep(script.plan().explain()),
                   keep(notices)};
  }

  hosted::ScriptSource source;
  std::string bytes;
  whilst_description description{};
  std::vector<whilst_stream> inputs;
  std::vector<whilst_stream> outputs;

 private:
  const char* keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

  const whilst_field* keep(const Schema& schema) {
    std::vector<whilst_field>& fields = schemas_.emplace_back();
    for (const Field& field : schema) fields.push_back({keep(field.name), c::type_of(field.type)});
    return fields.data();
  }

  void add_input(const hosted::Script::Input& input, const InputUse& use) {
    constexpr std::array kShapes = {WHILST_SHAPE_INTERVAL, WHILST_SHAPE_POINT, WHILST_SHAPE_EDGE,
                                    WHILST_SHAPE_TABLE};
    inputs.push_back({keep(use.name), use.schema.size(), keep(use.schema),
                      kShapes.at(static_cast<std::size_t>(input.shape)), use.used,
                      keep(input.files != nullptr ? input.files->place : ""), "", "",
                      input.most_shares});
  }

  void add_output(OutputFormat& format, const std::string& place) {
    constexpr std::array kShapes = {WHILST_SHAPE_INTERVAL, WHILST_SHAPE_EDGE, WHILST_SHAPE_POINT};
    const RecordLayout& layout = format.layout();
    Buffer<char> header;
    format.make_encoder()->begin(header);
    const bool is_table = layout.time_kind == TimeKind::timeless;
    outputs.push_back(
        {keep(format.name().text), layout.columns.size(), keep(layout.columns),
         is_table ? WHILST_SHAPE_TABLE : kShapes.at(static_cast<std::size_t>(layout.shape)), true,
         keep(place), keep(format.format()), keep(std::string(header.begin(), header.end())), 1});
  }

  std::deque<std::string> texts_;
  std::deque<std::vector<whilst_field>> schemas_;
};

const hosted::ScriptSource& c::source_of(const whilst_query* query) {
  return given(query, "the query").source;
}

whilst_error* whilst_compile(const char* name, const char* script, const char* const* flags,
                             whilst_query** query) {
  return c::guarded([&] {
    c::given(query, "the place for the query") = nullptr;
    hosted::ScriptSource source{&c::given(name, "the name"),
                                &c::given(script, "the script"),
                                {},
                                std::filesystem::current_path().string()};
    for (; flags != nullptr && *flags != nullptr; ++flags) source.flags.emplace_back(*flags);
    *query = new whilst_query(std::move(source));
  });
}

whilst_error* whilst_query_from_bytes(whilst_bytes bytes, whilst_query** query) {
  return c::guarded([&] {
    c::given(query, "the place for the query") = nullptr;
    *query = new whilst_query(hosted::ScriptSource::from_bytes(c::view_of(bytes)));
  });
}

void whilst_query_free(whilst_query* query) { delete query; }

whilst_bytes whilst_query_to_bytes(const whilst_query* query) { return c::bytes_of(query->bytes); }

const whilst_description* whilst_query_describe(const whilst_query* query) {
  return &query->description;
}

const whilst_stream* whilst_query_input(const whilst_query* query, size_t input) {
  return input < query->inputs.size() ? &query->inputs[input] : nullptr;
}

const whilst_stream* whilst_query_output(const whilst_query* query, size_t output) {
  return output < query->outputs.size() ? &query->outputs[output] : nullptr;
}
