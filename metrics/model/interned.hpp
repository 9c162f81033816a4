#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>

namespace metrics {

struct InternedHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard library's name

  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  auto operator()(const auto& value) const noexcept -> decltype(value.hash()) { return value.hash(); }
};

/// Each value, with the number of its users. A type of which there are thousands of values should have a
/// member `hash`, since the others are kept in a tree.
template <class Value>
using InternedPool = std::conditional_t<std::is_invocable_v<InternedHash, const Value&>,
                                        std::unordered_map<Value, std::size_t, InternedHash, std::equal_to<>>,
                                        std::map<Value, std::size_t, std::less<>>>;

/// An immutable value in eight bytes. Equal values share one copy, which goes with its last user.
/// Thousands of jobs and pods have the same namespace, node or shape. For use by one thread only.
template <class Value>
class Interned {
 public:
  Interned() = default;
  Interned(const Value& value) { intern(value); }
  Interned(const Interned& other) : entry_(other.entry_) {
    if (entry_ != nullptr) ++entry_->second;
  }
  Interned(Interned&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Interned& operator=(Interned other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Interned() {
    if (entry_ != nullptr && --entry_->second == 0) pool().erase(pool().find(entry_->first));
  }

  /// Whether it holds the default value.
  [[nodiscard]] bool empty() const { return entry_ == nullptr; }
  /// Orders values faster than their contents do, and differently in each process.
  [[nodiscard]] std::uintptr_t id() const { return reinterpret_cast<std::uintptr_t>(entry_); }
  const Value& operator*() const { return entry_ != nullptr ? entry_->first : blank(); }
  const Value* operator->() const { return &**this; }

  friend bool operator==(const Interned& a, const Interned& b) { return a.entry_ == b.entry_; }
  friend auto operator<=>(const Interned& a, const Interned& b) {
    return a.entry_ == b.entry_ ? std::strong_ordering::equal : *a <=> *b;
  }

 protected:
  template <class Key>
  void intern(const Key& key) {
    if (key == blank()) return;
    const auto found = pool().find(key);
    entry_ = &*(found != pool().end() ? found : pool().emplace(key, 0).first);
    ++entry_->second;
  }

 private:
  static auto& pool() {
    static InternedPool<Value> values;
    return values;
  }
  static const Value& blank() {
    static const Value value{};
    return value;
  }

  std::pair<const Value, std::size_t>* entry_ = nullptr;
};

/// Interned text.
class Symbol : public Interned<std::string> {
 public:
  Symbol() = default;
  Symbol(std::string_view text) { intern(text); }
  Symbol(const std::string& text) { intern(text); }
  Symbol(const char* text) { intern(std::string_view(text)); }

  friend bool operator==(const Symbol&, const Symbol&) = default;
  friend std::strong_ordering operator<=>(const Symbol&, const Symbol&) = default;
};

}  // namespace metrics
