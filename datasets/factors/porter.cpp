#include "datasets/factors/porter.h"

#include <initializer_list>
#include <string_view>

namespace tarjuma {
namespace {

// What the rules ask about the part of a word before its suffix.
struct Shape {
  explicit Shape(std::string_view stem) {
    bool after_vowel = false;
    for (const char& letter : stem) {
      const bool is_vowel = std::string_view("aeiou").contains(letter) ||
                            (letter == 'y' && &letter != stem.data() && !after_vowel);
      if (after_vowel && !is_vowel) ++measure;
      has_vowel |= is_vowel;
      last_three = (last_three << 1 | (is_vowel ? 1 : 0)) & 0b111;
      after_vowel = is_vowel;
    }
    is_short =
        stem.size() >= 3 && last_three == 0b010 && !std::string_view("wxy").contains(stem.back());
  }

  int measure = 0;  // How often a consonant follows a vowel.
  bool has_vowel = false;
  int last_three = 0;     // A bit for each vowel.
  bool is_short = false;  // It ends as "hop" does.
};

struct Rule {
  std::string_view suffix;
  std::string_view replacement;
};

// Only the longest suffix that matches is tried. True if it was replaced.
bool replace(std::string& word, std::initializer_list<Rule> rules, const auto& allows) {
  const Rule* longest = nullptr;
  for (const Rule& rule : rules) {
    if (word.empty() || word.back() != rule.suffix.back() || !word.ends_with(rule.suffix)) continue;
    if (longest == nullptr || rule.suffix.size() > longest->suffix.size()) longest = &rule;
  }
  if (longest == nullptr) return false;
  const size_t kept = word.size() - longest->suffix.size();
  if (!allows(std::string_view(word).substr(0, kept))) return false;
  word.replace(kept, longest->suffix.size(), longest->replacement);
  return true;
}

bool always(std::string_view /*stem*/) { return true; }
bool has_vowel(std::string_view stem) { return Shape(stem).has_vowel; }
bool has_syllable(std::string_view stem) { return Shape(stem).measure > 0; }
bool has_two_syllables(std::string_view stem) { return Shape(stem).measure > 1; }

void remove_inflection(std::string& word) {
  replace(word, {{"sses", "ss"}, {"ies", "i"}, {"ss", "ss"}, {"s"}}, always);
  if (word.ends_with("eed")) {
    replace(word, {{"eed", "ee"}}, has_syllable);
  } else if (replace(word, {{"ed"}, {"ing"}}, has_vowel) &&
             !replace(word, {{"at", "ate"}, {"bl", "ble"}, {"iz", "ize"}}, always)) {
    const Shape shape(word);
    const bool is_doubled =
        word.size() > 1 && word.back() == word[word.size() - 2] && (shape.last_three & 1) == 0;
    if (is_doubled && std::string_view("bcdfghjkmnpqrtvwxy").contains(word.back())) {
      word.pop_back();
    } else if (shape.measure == 1 && shape.is_short) {
      word += 'e';
    }
  }
  replace(word, {{"y", "i"}}, has_vowel);
}

void remove_derivation(std::string& word) {
  replace(word, {{"ational", "ate"}, {"ation", "ate"}, {"ator", "ate"},    {"tional", "tion"},
                 {"enci", "ence"},   {"anci", "ance"}, {"izer", "ize"},    {"ization", "ize"},
                 {"abli", "able"},   {"alli", "al"},   {"alism", "al"},    {"aliti", "al"},
                 {"entli", "ent"},   {"eli", "e"},     {"ousli", "ous"},   {"ousness", "ous"},
                 {"iveness", "ive"}, {"iviti", "ive"}, {"fulness", "ful"}, {"biliti", "ble"}},
          has_syllable);
  replace(word,
          {{"icate", "ic"},
           {"iciti", "ic"},
           {"ical", "ic"},
           {"alize", "al"},
           {"ative"},
           {"ful"},
           {"ness"}},
          has_syllable);
  if (word.ends_with("sion") || word.ends_with("tion")) {
    replace(word, {{"ion"}}, has_two_syllables);
    return;
  }
  replace(word,
          {{"al"},
           {"ance"},
           {"ence"},
           {"er"},
           {"ic"},
           {"able"},
           {"ible"},
           {"ant"},
           {"ement"},
           {"ment"},
           {"ent"},
           {"ou"},
           {"ism"},
           {"ate"},
           {"iti"},
           {"ous"},
           {"ive"},
           {"ize"}},
          has_two_syllables);
}

}  // namespace

std::string porter_stem(std::string word) {
  remove_inflection(word);
  remove_derivation(word);
  replace(word, {{"e"}}, [](std::string_view stem) {
    const Shape shape(stem);
    return shape.measure > 1 || (shape.measure == 1 && !shape.is_short);
  });
  if (word.ends_with("ll") && has_two_syllables(word)) word.pop_back();
  return word;
}

}  // namespace tarjuma
