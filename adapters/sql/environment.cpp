#include "adapters/sql/environment.hpp"

#include "engine/text/wording.hpp"

namespace whilst::sql {

void Environment::define(const Name& name, Definition definition) {
  if (!definitions_.emplace(lower_case(name.text), std::pair(name.text, std::move(definition)))
           .second) {
    name.at.fail(quote(name.text) + " is already defined; choose another name");
  }
}

const Definition* Environment::find(std::string_view name) const {
  const auto found = definitions_.find(lower_case(name));
  if (found != definitions_.end()) return &found->second.second;
  return outer_ == nullptr ? nullptr : outer_->find(name);
}

const Argument* Environment::find_argument(std::string_view name) const {
  const auto* argument = find_as<Argument>(name);
  if (argument == nullptr || !argument->expression->is_plain_name()) return argument;
  const Argument* passed =
      argument->environment->find_argument(argument->expression->names[0].text);
  return passed == nullptr || passed->relation ? argument : passed;
}

}  // namespace whilst::sql
