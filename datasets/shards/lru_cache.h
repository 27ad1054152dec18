#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <utility>

namespace tarjuma {

// Keeps the values that were used last.
template <typename Name, typename Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  // The reference lasts until the next call.
  template <typename Load>
  const Value& get(const Name& name, const Load& load) {
    if (const auto found = places_.find(name); found != places_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
    } else {
      if (entries_.size() == capacity_) {
        places_.erase(entries_.back().first);
        entries_.pop_back();
      }
      entries_.emplace_front(name, load());
      places_[name] = entries_.begin();
    }
    return entries_.front().second;
  }

 private:
  using Entries = std::list<std::pair<Name, Value>>;

  size_t capacity_;
  Entries entries_;
  std::map<Name, typename Entries::iterator> places_;
};

}  // namespace tarjuma
