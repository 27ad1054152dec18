#include "datasets/factors/tagger.h"

#include <algorithm>
#include <cmath>

namespace tarjuma {
namespace {

// The best way to reach a word in a pair of states.
struct Path {
  TagState before;
  TagState state;
  size_t parent;
  float score;  // Relative to the best path to this word.
};

}  // namespace

std::vector<std::string_view> Tagger::tag(std::span<const std::string> words) const {
  const float beam = std::log(1000.0F);
  const std::vector<Lexicon::Reading> end{{kBoundary, 0}};
  std::vector<Path> paths{{kBoundary, kBoundary, 0, 0}};
  std::vector<Path> next;
  std::vector<Lexicon::Reading> spare;
  size_t first_live = 0;
  for (size_t place = 0; place <= words.size(); ++place) {
    next.clear();
    for (const auto [state, emission] :
         place < words.size() ? lexicon_.readings_of(words[place], spare) : end) {
      // Live paths are in order of their state, so those that will merge are neighbours.
      for (size_t parent = first_live; parent < paths.size(); ++parent) {
        const Path& from = paths[parent];
        const Path path{from.state, state, parent,
                        from.score + transitions_.after(from.before, from.state)[state] + emission};
        if (next.empty() || next.back().before != path.before || next.back().state != state) {
          next.push_back(path);
        } else if (path.score > next.back().score) {
          next.back() = path;
        }
      }
    }
    const float best = std::ranges::max(next, {}, &Path::score).score;
    first_live = paths.size();
    for (Path& path : next) {
      path.score -= best;
      if (path.score >= -beam) paths.push_back(path);
    }
  }

  std::vector<std::string_view> tags(words.size());
  size_t index = std::ranges::max(std::span(paths).subspan(first_live), {}, &Path::score).parent;
  for (size_t place = words.size(); place-- > 0; index = paths[index].parent)
    tags[place] = tags_[tag_of(paths[index].state)];
  return tags;
}

}  // namespace tarjuma
