#pragma once

#include <set>
#include <whilst/extensions.hpp>
#include <whilst/query.hpp>

#include "adapters/options/settings.hpp"
#include "adapters/sql/environment.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

/// What a script says of an input or an output, apart from its query.
struct Declaration {
  Name name;
  std::optional<Name> place{};
  Settings settings{};
  /// An input's, if it lists them.
  std::optional<Schema> columns{};
  /// Each column that has a PATH, and that path.
  std::vector<std::pair<std::string, Name>> paths{};
  bool is_imported = false;
  /// Those of kMessageColumns that the job has given it. They end `columns`, if it has those.
  Schema message_columns{};
};

/// Whether the place is a Kafka topic.
inline bool is_topic(const std::optional<Name>& place) {
  return place && lower_case(place->text).starts_with("kafka://");
}

struct BoundInput {
  Name name;
  Relation relation;
  /// Told the name of each STRING that the query orders, which may be one of its columns.
  std::function<void(const std::string& column)> on_ordered{};
};

struct BoundOutput {
  Declaration declaration;
  Relation relation;
};

/// A value in the place of a DECLARE's. A string is read as the declared type.
struct Override {
  Name name;
  Value value;
  /// Whether it also stands where the script has no DECLARE of it.
  bool declares = false;
};

/// A script with all that it imports. It is compiled in two halves, between which the caller makes
/// a stream of each input. For a file, that means looking at its data.
class Program {
 public:
  Program(SourceText source, std::vector<Override> overrides, const Extensions& extensions);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  std::vector<Declaration> inputs() const;
  std::vector<Declaration> declared_outputs() const;
  /// Checks the whole script, and builds its outputs. There is at least one. The inputs are all
  /// those of `query`. `views` is given the streams that have names.
  std::vector<BoundOutput> outputs(std::span<const BoundInput> inputs, Query& query,
                                   NamedStreams* views = nullptr) const;
  /// A condition on rows with these columns, which may use the script's constants and functions.
  Expr condition(const SourceText& source, const Schema& columns) const;

  /// The script's own file, if it has one, and those that it imports.
  const std::set<std::filesystem::path>& files() const { return files_; }
  /// Its own text, with those that it has imported.
  const SourceText& source() const { return source_; }
  /// Whether an input, a view or a macro has the name.
  bool defines(const std::string& name) const;
  bool declares(const std::string& constant) const {
    return positions_.contains('@' + lower_case(constant));
  }
  /// Whether the name stands anywhere in it, in any letter case.
  bool mentions(const std::string& name) const { return script_.names.contains(lower_case(name)); }
  bool reads_file_names() const { return script_.reads_file_names; }
  bool describes() const { return script_.describes; }
  /// Gives an option from the command line its expression, if it can be one. That refers to this.
  void read_expression(Setting& setting) const;

 private:
  // load.cpp
  void load(SourceText source, std::vector<std::filesystem::path>& importers);
  void import(const Import& statement, std::vector<std::filesystem::path>& importers);
  std::string text_of_import(const std::filesystem::path& file, const Location& at);
  void add(Statement statement);
  Environment constants_so_far() const;

  // script.cpp
  Declaration declaration(const Name& name, const std::optional<Expression>& place,
                          std::span<const Option> options) const;
  Setting setting(const Option& option) const;
  RecordExpression record_expression(const Expression& syntax) const;
  Expr on_fields(const Expression& syntax, const Schema& fields, std::string_view clause,
                 std::string_view refusal) const;

  SourceText source_;
  bool has_stored_imports_;
  std::vector<Override> overrides_;
  const Extensions& extensions_;
  Script script_;
  std::map<std::string, std::size_t> positions_;  // Of the statements, by their kinds and names.
  std::set<std::filesystem::path> files_;
  Environment constants_;
};

}  // namespace whilst::sql
