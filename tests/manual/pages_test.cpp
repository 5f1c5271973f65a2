// Holds the README and docs/ to their examples, by the word after each block's fence.
//
//   console      Commands, each after `$ `, and all that they print. Those of a page run in turn,
//                beside a copy of samples/.
//   sql          It must parse. With `file=NAME` after the word, any block is that file.
//   cpp, c, java Each line must stand in one of the sources below, which other tests run.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <boost/algorithm/string/replace.hpp>
#include <sstream>

#include "adapters/io/descriptor.hpp"
#include "adapters/sql/syntax.hpp"
#include "tests/support/shell.hpp"

namespace whilst::test {
namespace {

namespace fs = std::filesystem;

struct Block {
  std::string language;
  std::string file;
  std::string text;
};

std::vector<Block> blocks_of(const std::string& page) {
  std::vector<Block> blocks;
  bool is_inside = false;
  std::istringstream lines(page);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("```")) {
      if (is_inside) blocks.back().text += line + '\n';
    } else if (!std::exchange(is_inside, !is_inside)) {
      const std::size_t file = line.find(" file=");
      blocks.push_back({line.substr(3, line.find(' ') - 3),
                        file == std::string::npos ? "" : line.substr(file + 6), ""});
    }
  }
  return blocks;
}

/// The ports of the examples may be taken on this machine.
std::string with_free_ports(std::string page) {
  std::vector<Descriptor> held;
  for (const char* port : {"8080", "7001"}) {
    const int socket = held.emplace_back(::socket(AF_INET, SOCK_STREAM, 0)).number();
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(socket, reinterpret_cast<sockaddr*>(&address), size), 0);
    ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
    boost::replace_all(page, port, std::to_string(ntohs(address.sin_port)));
  }
  return page;
}

void add_session(const Block& block, std::string& commands, std::string& printed) {
  std::istringstream lines(block.text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("$ ")) {
      commands += line.substr(2) + '\n';
    } else {
      (commands.ends_with("\\\n") ? commands : printed) += line + '\n';
    }
  }
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

std::vector<std::string> pages() {
  std::vector<std::string> names{"README.md"};
  for (const auto& entry : fs::directory_iterator(WHILST_SOURCE_DIR "/docs")) {
    if (entry.path().extension() == ".md") names.push_back("docs" / entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string compiled_sources() {
  std::string text;
  for (const char* file :
       {"tests/manual/cpp_test.cpp", "tests/plugins/celsius.cpp", "samples/hot_hosts/main.cpp",
        "samples/from_c/main.c", "tests/flink/ManualJob.java"})
    text += contents(fs::path(WHILST_SOURCE_DIR) / file);
  return without_spaces(text);
}

void check_cpp(const Block& block) {
  const std::string sources = compiled_sources();
  std::istringstream lines(block.text);
  for (std::string line; std::getline(lines, line);) {
    // A comment of the form /* … */ stands for the reader's own code.
    line = line.substr(0, std::min(line.find("//"), line.find("/*")));
    EXPECT_NE(sources.find(without_spaces(line)), std::string::npos) << line;
  }
}

class Manual : public testing::TestWithParam<std::string> {};

TEST_P(Manual, ExamplesWork) {
  const Shell shell;
  std::string commands =
      "exec 2>&1\ntrap 'jobs -p | xargs -r kill' EXIT\ncp -r \"$SOURCE/samples\" .\n";
  std::string printed;
  const std::string page = contents(fs::path(WHILST_SOURCE_DIR) / GetParam());
  for (const Block& block : blocks_of(with_free_ports(page))) {
    if (!block.file.empty()) shell.write(block.file, block.text);
    if (block.language == "console") add_session(block, commands, printed);
    if (block.language == "cpp" || block.language == "c" || block.language == "java")
      check_cpp(block);
    if (block.language == "sql") sql::parse({GetParam(), block.text});
  }
  const Shell::Outcome outcome = shell.run(commands);
  EXPECT_EQ(outcome.out, printed);
  EXPECT_EQ(outcome.status, 0);
}

INSTANTIATE_TEST_SUITE_P(Pages, Manual, testing::ValuesIn(pages()), [](const auto& each) {
  return boost::replace_all_copy(fs::path(each.param).stem().string(), "-", "_");
});

}  // namespace
}  // namespace whilst::test
