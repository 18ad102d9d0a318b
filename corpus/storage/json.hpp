// JSON for plain structs, derived from their field names. It is slow to compile: include it in source files only.
//
// An enum is its name. An alternative of a variant is bare if it is None, a bool or a finite number, and otherwise
// {"its tag": value}. A struct that declares itself `transparent` is its only field. NaN and infinities are strings.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <boost/pfr.hpp>
#include <magic_enum/magic_enum.hpp>
#include <nlohmann/json.hpp>

#include "corpus/errors.hpp"
#include "corpus/ir/program.hpp"

namespace stalemate {

using Json = nlohmann::ordered_json;

enum class Defaults : std::uint8_t { keep, omit };

template <class T>
Json to_json(const T& value, Defaults defaults = Defaults::keep);

// A missing field keeps its default. Anything else that does not fit throws InputError, naming `place` and the way
// down.
template <class T>
T from_json(const Json& json, const std::string& place = "");

namespace json_detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept Transparent = T::transparent;

template <class T>
constexpr std::string_view tag_of() {
  if constexpr (std::is_same_v<T, DType>)
    return "dtype";
  else if constexpr (std::is_same_v<T, Ints>)
    return "ints";
  else if constexpr (std::is_same_v<T, Refs>)
    return "refs";
  else if constexpr (std::is_same_v<T, double>)
    return "float";
  else if constexpr (std::is_same_v<T, None> || std::is_arithmetic_v<T>)
    return "";
  else
    return T::tag;
}

template <class Enum>
std::string_view enum_name(Enum value) {
  if constexpr (requires { name_of(value); })
    return name_of(value);
  else
    return magic_enum::enum_name(value);
}

[[noreturn]] inline void refuse(const std::string& place, const std::string& cause) {
  throw InputError((place.empty() ? "" : "at " + place + ": ") + cause);
}

// A value as a message shows it: escaped, and never at length.
inline std::string shown(const Json& json) {
  constexpr std::size_t kMaxLength = 60;
  if (json.is_structured()) return std::string("an ") + json.type_name();
  const std::string text = json.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > kMaxLength ? text.substr(0, kMaxLength) + "..." : text;
}

inline void expect(bool holds, const Json& json, const std::string& place, std::string_view wanted) {
  if (!holds) refuse(place, "expected " + std::string(wanted) + ", found " + shown(json));
}

inline std::string below(const std::string& place, std::string_view key) {
  return place.empty() ? std::string(key) : place + "." + std::string(key);
}

inline Json write_double(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

inline double read_double(const Json& json, const std::string& place) {
  if (json == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (json == "inf") return std::numeric_limits<double>::infinity();
  if (json == "-inf") return -std::numeric_limits<double>::infinity();
  expect(json.is_number(), json, place, "a number");
  return json.get<double>();
}

template <class T>
T read_integer(const Json& json, const std::string& place) {
  expect(json.is_number_integer(), json, place, "a whole number");
  const bool fits = json.is_number_unsigned() ? std::in_range<T>(json.get<std::uint64_t>())
                                              : std::in_range<T>(json.get<std::int64_t>());
  if (!fits) refuse(place, json.dump() + " is out of range");
  return json.get<T>();
}

template <class Enum>
Enum read_enum(const Json& json, const std::string& place) {
  expect(json.is_string(), json, place, "a string");
  std::string choices;
  for (const Enum value : magic_enum::enum_values<Enum>()) {
    if (enum_name(value) == json.get_ref<const std::string&>()) return value;
    choices += (choices.empty() ? "" : ", ") + std::string(enum_name(value));
  }
  refuse(place, shown(json) + " is not one of " + choices);
}

template <class T>
bool is_bare(const Json& json) {
  if constexpr (std::is_same_v<T, None>)
    return json.is_null();
  else if constexpr (std::is_same_v<T, bool>)
    return json.is_boolean();
  else if constexpr (std::is_integral_v<T>)
    return json.is_number_integer();
  else
    return std::is_same_v<T, double> && json.is_number_float();
}

template <class Variant, std::size_t Index = 0>
Variant read_variant(const Json& json, const std::string& place) {
  const bool tagged = json.is_object() && json.size() == 1;
  if constexpr (Index == std::variant_size_v<Variant>) {
    refuse(place, tagged ? shown(json.begin().key()) + " is not known here" : shown(json) + " does not fit here");
  } else {
    using T = std::variant_alternative_t<Index, Variant>;
    if (is_bare<T>(json)) return Variant(std::in_place_index<Index>, from_json<T>(json, place));
    if (tagged && !tag_of<T>().empty() && json.begin().key() == tag_of<T>()) {
      return Variant(std::in_place_index<Index>, from_json<T>(json.front(), below(place, tag_of<T>())));
    }
    return read_variant<Variant, Index + 1>(json, place);
  }
}

template <class T>
Json write_struct(const T& value, Defaults defaults) {
  Json object = Json::object();
  boost::pfr::for_each_field_with_name(
      value, [&](std::string_view name, const auto& field) { object[std::string(name)] = to_json(field, defaults); });
  if (defaults == Defaults::omit) {
    static const T blank{};
    boost::pfr::for_each_field_with_name(blank, [&](std::string_view name, const auto& field) {
      const Json usual = to_json(field, defaults);
      const Json& written = object[std::string(name)];
      if (written.type() == usual.type() && written == usual && written.dump() == usual.dump()) {
        object.erase(std::string(name));
      }
    });
  }
  return object;
}

template <class T>
T read_struct(const Json& json, const std::string& place) {
  expect(json.is_object(), json, place, "an object");
  T value{};
  for (const auto& [key, member] : json.items()) {
    bool known = false;
    boost::pfr::for_each_field_with_name(value, [&]<class Field>(std::string_view name, Field& field) {
      if (name != key) return;
      field = from_json<Field>(member, below(place, name));
      known = true;
    });
    if (!known) refuse(place, "unknown field " + shown(key));
  }
  return value;
}

}  // namespace json_detail

template <class T>
Json to_json(const T& value, [[maybe_unused]] Defaults defaults) {
  using namespace json_detail;
  if constexpr (std::is_same_v<T, None>) {
    return nullptr;
  } else if constexpr (std::is_same_v<T, double>) {
    return write_double(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return enum_name(value);
  } else if constexpr (is_a<T, std::optional>) {
    return value ? to_json(*value, defaults) : Json(nullptr);
  } else if constexpr (is_a<T, std::vector>) {
    Json array = Json::array();
    for (const auto& element : value) array.push_back(to_json(element, defaults));
    return array;
  } else if constexpr (is_a<T, std::map>) {
    Json object = Json::object();
    for (const auto& [key, element] : value) object[key] = to_json(element, defaults);
    return object;
  } else if constexpr (is_a<T, std::variant>) {
    return std::visit(
        [&]<class Alternative>(const Alternative& alternative) {
          Json json = to_json(alternative, defaults);
          if (is_bare<Alternative>(json)) return json;
          Json tagged = Json::object();
          tagged[std::string(tag_of<Alternative>())] = std::move(json);
          return tagged;
        },
        value);
  } else if constexpr (Transparent<T>) {
    return to_json(boost::pfr::get<0>(value), defaults);
  } else {
    return write_struct(value, defaults);
  }
}

template <class T>
T from_json(const Json& json, const std::string& place) {
  using namespace json_detail;
  if constexpr (std::is_same_v<T, None>) {
    return {};
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), json, place, "true or false");
    return json.get<bool>();
  } else if constexpr (std::is_same_v<T, double>) {
    return read_double(json, place);
  } else if constexpr (std::is_integral_v<T>) {
    return read_integer<T>(json, place);
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(json.is_string(), json, place, "a string");
    return json.get<std::string>();
  } else if constexpr (std::is_enum_v<T>) {
    return read_enum<T>(json, place);
  } else if constexpr (is_a<T, std::optional>) {
    return json.is_null() ? T() : T(from_json<typename T::value_type>(json, place));
  } else if constexpr (is_a<T, std::vector>) {
    expect(json.is_array(), json, place, "an array");
    T elements;
    for (const Json& element : json) {
      elements.push_back(
          from_json<typename T::value_type>(element, place + "[" + std::to_string(elements.size()) + "]"));
    }
    return elements;
  } else if constexpr (is_a<T, std::map>) {
    expect(json.is_object(), json, place, "an object");
    T members;
    for (const auto& [key, member] : json.items())
      members[key] = from_json<typename T::mapped_type>(member, place + "[" + shown(key) + "]");
    return members;
  } else if constexpr (is_a<T, std::variant>) {
    return read_variant<T>(json, place);
  } else if constexpr (Transparent<T>) {
    return T{from_json<boost::pfr::tuple_element_t<0, T>>(json, place)};
  } else {
    return read_struct<T>(json, place);
  }
}

}  // namespace stalemate
