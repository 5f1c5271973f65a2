// Joins each user's name, in capitals, to their description, and draws a new UUID beside their own.

#include <algorithm>
#include <cctype>
#include <whilst/whilst.hpp>

namespace {

/// Called once for each run, with the arguments that the script gave.
auto make_describer(const whilst::Setup& setup) {
  if (setup.arguments.size() != 1 || setup.arguments[0].type() != whilst::Type::string) {
    throw std::invalid_argument("it takes one string, to put between the name and the description");
  }
  return [separator = setup.arguments[0].string()](const whilst::RowView& user,
                                                   whilst::RowWriter& result) {
    auto summary = user.get<std::string>("name");
    std::ranges::transform(summary, summary.begin(),
                           [](unsigned char c) { return std::toupper(c); });
    if (const auto description = user.get<std::optional<std::string>>("description"))
      summary += separator + *description;
    result.set("summary", summary);
    result.set("new_id", whilst::Uuid::random());
    return true;
  };
}

}  // namespace

WHILST_PLUGIN(extensions) { extensions.add(whilst::Processor("describe_user", make_describer)); }
