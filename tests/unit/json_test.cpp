#include <doctest/doctest.h>

#include "json/number.hpp"
#include "json/parser.hpp"
#include "json/scan.hpp"
#include "json/timestamp.hpp"
#include "json/writer.hpp"
#include "json/yaml.hpp"
#include "tests/unit/examples.hpp"
#include "tests/unit/simulation/dice.hpp"

using namespace examples;

namespace {

/// A string, a list or an object, full of the bytes that could mislead a scanner.
std::string random_json(simulation::Dice& dice, std::size_t depth) {
  constexpr std::array parts{"{", "}", "[", "]", R"(\")", R"(\\)", ";", "\xDB\x9D", "plain words"};
  std::string text;
  if (depth == 0 || dice.percent(15)) {
    for (auto left = dice.below(5); left > 0; --left) text += parts.at(dice.below(parts.size()));
    return '"' + text + '"';
  }
  const bool object = dice.percent(50);
  for (auto left = dice.below(3); left > 0; --left) {
    if (object) text += random_json(dice, 0) + ':';
    text += random_json(dice, depth - 1) + (left > 1 ? "," : "");
  }
  return object ? '{' + text + '}' : '[' + text + ']';
}

std::string as_json(std::string_view file) {
  std::string all;
  json::read_documents(std::string(file), [&](json::Node node, std::size_t) { all += node.dump(); });
  return all;
}

std::string complaint(std::string_view file) {
  return failure_of<json::Error>([&] { as_json(file); });
}

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : ascii) bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

}  // namespace

TEST_CASE("a missing or null field reads as empty, and one of another type is named") {
  json::Parser parser;
  const auto root = parser.parse(R"({"a":null,"replicas":"three"})");
  CHECK(root["a"]["b"].text().empty());
  CHECK(root["x"].integer(7) == 7);
  CHECK(failure_of<json::Error>([&] { return root["replicas"].integer(); }) ==
        R"("replicas" is not a whole number)");
}

TEST_CASE("nesting is refused past the limit, however deep it goes") {
  json::Parser parser;
  CHECK(parser.parse(std::string(json::max_depth, '[') + std::string(json::max_depth, ']')));
  CHECK(mentions(complaint(std::string(1'000'000, '[')), "nested more than 256"));
  CHECK(mentions(complaint("a: " + std::string(10'000, '[') + std::string(10'000, ']')),
                 "nested more than 256"));
}

TEST_CASE("a member is found in text that is cut short, and not inside other values") {
  CHECK(json::find_member(R"({"a":{"uid":"no"},"n":1,"s":"\"uid\":","uid":"yes","z":[)", "uid") ==
        R"("yes")");
  CHECK(json::find_member(R"({"a":"uid","b":"x"})", "uid").empty());
}

TEST_CASE("a value's end is found wherever its bytes lie, and in pieces of any size") {
  simulation::Dice dice(1);
  for (int round = 0; round < 2'000; ++round) {
    const auto lists = dice.percent(20) ? dice.below(300) : 0;
    const auto value = std::string(lists, '[') + random_json(dice, 12) + std::string(lists, ']');
    const auto text = value + R"(,{"next":[[]]}]})";
    json::Extent extent;
    std::size_t size = 0;
    while (!extent.complete() && size < text.size())
      size += extent.feed(std::string_view(text).substr(size, 1 + dice.below(40)));
    REQUIRE(text.substr(0, size) == value);
    REQUIRE(json::first_value(text) == value);
  }
}

TEST_CASE("times are read with their zone") {
  json::Parser parser;
  CHECK(json::timestamp(parser.parse(R"("2026-01-01T00:00:00Z")")) == new_year);
  CHECK(json::timestamp(parser.parse(R"("2026-01-01T02:00:00.123+02:00")")) == new_year);
  CHECK(!json::timestamp(parser.parse(R"("0001-01-01T00:00:00Z")")));
  CHECK_THROWS_AS(static_cast<void>(json::timestamp(parser.parse(R"("yesterday")"))), json::Error);
  CHECK(json::date_and_time(new_year + 61s) == "2026-01-01T00:01:01");
}

TEST_CASE("the same document is read from JSON and YAML, however it was saved") {
  for (const std::string file :
       {"{\r\n \"a\": [1, true, \"x\"]\r\n}\r\n", "a:\r\n- 1\r\n- true\r\n- x\r\n", "{a: [1, true, x]}"}) {
    for (const auto& saved : {file, "\xEF\xBB\xBF" + file, utf16(file, false), utf16(file, true)}) {
      CHECK(as_json(saved) == R"({"a":[1,true,"x"]})");
    }
  }
}

TEST_CASE("several documents follow one another") {
  CHECK(as_json("{\"a\":1}\n{\"a\":2}\n---\n{\"a\":3}") == R"({"a":1}{"a":2}{"a":3})");
  CHECK(as_json("---\na: 1\n---\n# nothing\n---\na: '2'\n") == R"({"a":1}{"a":"2"})");
}

TEST_CASE("YAML that was appended without a separator is not half read") {
  CHECK(as_json("v: 1\nitems: [a]\nv: 1\nitems: [b]\n") == R"({"v":1,"items":["a"]}{"v":1,"items":["b"]})");
}

TEST_CASE("YAML aliases and merge keys are resolved") {
  json::read_documents("base: &b {x: 1, z: 1}\nown: {<<: *b, x: 2}\n", [](json::Node root, std::size_t) {
    CHECK(root["own"]["x"].integer() == 2);
    CHECK(root["own"]["z"].integer() == 1);
  });
}

TEST_CASE("broken input names its place") {
  CHECK(complaint("{\"a\":1}\n{\n  \"b\": oops}").starts_with("line 3, column 8"));
  CHECK(complaint("a: 1\nb: [1,\n").starts_with("line 3"));
  CHECK(complaint("a: 1\nb: \xFF\n") == "line 2, column 4: not text in UTF-8 or UTF-16");
  CHECK(mentions(complaint("a: &x [*x]"), "alias"));
  CHECK(complaint(", a").starts_with("line 1, column 1"));
}

TEST_CASE("aliases of aliases cannot exhaust memory") {
  std::string file = "a0: &a0 [xxxxxxxxxxxxxxxx]\n";
  for (int i = 1; i < 40; ++i) {
    const auto previous = "*a" + std::to_string(i - 1);
    file.append("k: &a")
        .append(std::to_string(i))
        .append(" [")
        .append(previous)
        .append(",")
        .append(previous)
        .append("]\n");
  }
  CHECK(mentions(complaint(file), "aliases expand"));
}

TEST_CASE("written text stays text") {
  CHECK(json::Object().text("a\"", "\n\\").integer("n", -1).str() == R"({"a\"":"\n\\","n":-1})");
}

TEST_CASE("a mistake in JSON is reported as JSON's, in words") {
  for (const auto* file : {"{\"a\":1,\n  // saved\n  \"b\":1}", "{\"a\":1 /* one */}", "{\"a\":1}\n# end"}) {
    CHECK_MESSAGE(mentions(complaint(file), "JSON has no comments"), complaint(file));
  }
  CHECK(complaint("{\"a\":[1,\n]}") ==
        "line 2, column 1: cannot be read as JSON: JSON allows no comma after the last item");
}

TEST_CASE("thousands of documents may have an alias each") {
  std::string file;
  for (int i = 0; i < 5'000; ++i) file += "---\na: &x " + std::string(4'000, 'x') + "\nb: *x\n";
  CHECK(as_json(file).size() > 5'000 * 8'000);
}

TEST_CASE("a long list comes in pieces that lose nothing, and an error in one names its place") {
  const auto item = R"({"text":")" + std::string(990, 'x') + "\"},\n";
  std::string items;
  for (int i = 0; i < 3'000; ++i) items += item;
  int pieces = 0;
  int count = 0;
  json::read_documents("{\"items\":[" + items + R"({}],"kind":"PodList"})",
                       [&](json::Node piece, std::size_t) {
                         CHECK(piece["kind"].text() == "PodList");
                         ++pieces;
                         for (const auto one : piece["items"].items()) count += one.is_object() ? 1 : 0;
                       });
  CHECK(pieces == 3);
  CHECK(count == 3'001);
  CHECK(complaint("{\"items\":[" + items + "{oops}]}").starts_with("line 3001, column 2:"));
}

TEST_CASE("what is written as YAML reads back the same") {
  const std::string value =
      R"({"a":[{"b":[[1],[]],"c":{}},null],"no":"yes","n":"12","t":"x: y\n","u":{"v":true}})";
  CHECK(as_json(json::to_yaml(value)) == value);
  CHECK(json::to_yaml(R"({"jobs":[{"name":"a","n":1}]})") == "jobs:\n- name: a\n  \"n\": 1\n");
}

TEST_CASE("a decimal number is taken off the front of a text, and nothing else that strtod would take") {
  using Taken = std::pair<std::optional<double>, std::string_view>;
  const auto take = [](std::string_view text) {
    const auto number = json::take_number(text);
    return Taken(number, text);
  };
  CHECK(take("-1.5e3m") == Taken(-1500, "m"));
  CHECK(take("2Ei") == Taken(2, "Ei"));
  CHECK(take(".5") == Taken(0.5, ""));
  CHECK(take("0x10") == Taken(0, "x10"));
  for (const auto* text : {"", " 1", "+1", "-", "inf", "nan", "1e999"})
    CHECK(take(text) == Taken(std::nullopt, text));
}
