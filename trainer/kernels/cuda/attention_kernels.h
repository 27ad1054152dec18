#pragma once

#include "trainer/kernels/cuda/row_tile.h"

// Attention with the CPU's dropout masks. A task is one head of a tile's worth of one sequence's
// rows, and walks along the other side. Scores are in powers of two.
namespace tarjuma::gpu {

// What the passes hand on about one head of one query.
struct alignas(16) QueryTerms {
  float log_sum;
  float expected;  // out . d_out
  uint32_t seed;
};

enum class AttentionPass : uint8_t { forward, queries_backward, keys_backward };

struct Attend {
  AttentionPass pass;
  const int32_t *query_offsets, *key_offsets;
  int sequences, heads;
  bool causal;
  float scale;
  Masks masks;
  Matrix queries, keys_values;  // Heads have 32, 64, 128 or 256 values.
  Matrix out, d_out, d_queries, d_keys_values;
  QueryTerms* terms;  // [heads, query rows]

  Format format() const { return {queries.width / heads, queries.is_bfloat16}; }
};

template <typename Tile, AttentionPass Pass>
struct AttendInTiles : Attend {
  static constexpr int kLanes = Tile::kLanes;

  int64_t tasks() const { return int64_t{heads} * slots(); }

  template <typename Group>
  TARJUMA_KERNEL void run(int64_t task, const Group& /*group*/) const {
    const auto [head, slot] = divide(task, slots());
    const int sequence = sequence_of(slot);
    const Place place{.tile = {},
                      .head = head,
                      .first = (slot - first_slot(sequence)) * kSide,
                      .queries = span_of(sequence, query_offsets, kByKey ? 0 : queries.rows),
                      .keys = span_of(sequence, key_offsets, kByKey ? keys_values.rows : 0)};
    if (place.first >= (kByKey ? place.keys : place.queries).count) return;
    if constexpr (Pass == AttentionPass::forward) forward(place);
    if constexpr (Pass == AttentionPass::queries_backward) queries_backward(place);
    if constexpr (Pass == AttentionPass::keys_backward) keys_backward(place);
  }

 private:
  static constexpr bool kByKey = Pass == AttentionPass::keys_backward;
  static constexpr int kSide = Tile::kSide;
  static constexpr int kOwnRows = Tile::kOwnRows;
  using Element = Tile::Element;
  using Rows = Tile::Rows;
  using Scores = Tile::Scores;
  using Sums = Tile::Sums;
  template <typename Value>
  using ByRow = std::array<Value, kOwnRows>;

  struct Span {
    int start, count;
  };
  struct Place {
    Tile tile;
    int head;
    int first;  // The tile's first row, in its sequence.
    Span queries, keys;

    TARJUMA_KERNEL int row(int own) const { return first + tile.row(own); }
  };

  // The host does not know the lengths, so each sequence has one slot for a tile to spare. Rows
  // after the last sequence make one more, in which nothing is seen.
  constexpr int slots() const {
    return static_cast<int>((kByKey ? keys_values : queries).rows / kSide) + sequences + 1;
  }
  TARJUMA_KERNEL int first_slot(int sequence) const {
    return (kByKey ? key_offsets : query_offsets)[sequence] / kSide + sequence;
  }
  TARJUMA_KERNEL int sequence_of(int slot) const {
    int low = 0;
    for (int high = sequences + 1; high - low > 1;) {
      const int middle = (low + high) / 2;
      (first_slot(middle) <= slot ? low : high) = middle;
    }
    return low;
  }
  TARJUMA_KERNEL Span span_of(int sequence, const int32_t* offsets, int64_t last_end) const {
    const int start = offsets[sequence];
    const int end = sequence < sequences ? offsets[sequence + 1] : static_cast<int>(last_end);
    return {start, end > start ? end - start : 0};
  }

  static TARJUMA_KERNEL HeadRows<Element> rows_of(const Matrix& matrix, Span span, int head) {
    return {&matrix.at<Element>(span.start, head * Tile::kSize), matrix.width, span.count};
  }
  TARJUMA_KERNEL QueryTerms& terms_of(const Place& place, int query) const {
    const int last = place.queries.count - 1;
    return terms[place.head * queries.rows + place.queries.start + (query < last ? query : last)];
  }
  // How many keys a query sees.
  TARJUMA_KERNEL int seen_by(const Place& place, int query) const {
    return causal && query < place.keys.count ? query + 1 : place.keys.count;
  }

  template <typename Body>
  static TARJUMA_KERNEL void for_own_scores(const Body& body) {
    repeat<kOwnRows>([&](int r) { repeat<Tile::kOwnColumns>([&](int c) { body(r, c); }); });
  }
  static TARJUMA_KERNEL void scale_row(Sums& sums, int r, float factor) {
    repeat<Tile::kOwnSums>([&](int i) { sums[r][i] *= factor; });
  }
  // Zeros what dropout takes from a tile whose rows are queries. It does not scale the rest.
  TARJUMA_KERNEL void drop(Scores& scores, const Tile& tile, const ByRow<QueryTerms>& own,
                           int key) const {
    if (!masks.drops()) return;
    for_own_scores([&](int r, int c) {
      if (!masks.keeps(own[r].seed, key + tile.column(c))) scores[r][c] = 0;
    });
  }

  TARJUMA_KERNEL void forward(const Place& place) const {
    constexpr float kHeadroom = 8;  // Weights may grow to 2^8 before the sums are scaled down.
    const Tile& tile = place.tile;
    const Rows query = tile.load(rows_of(queries, place.queries, place.head), place.first);
    const auto keys = rows_of(keys_values, place.keys, place.head);
    const auto values = rows_of(keys_values, place.keys, heads + place.head);
    ByRow<QueryTerms> own{};
    ByRow<float> top{};
    ByRow<float> total{};
    repeat<kOwnRows>([&](int r) {
      top[r] = kNever;
      if (place.row(r) < place.queries.count)
        own[r].seed = masks.seed(place.queries.start + place.row(r), place.head);
    });
    Sums sum{};
    for (int key = 0, end = seen_by(place, place.first + kSide - 1); key < end; key += kSide) {
      const Rows value = tile.load(values, key);
      Scores scores = tile.dots(query, tile.load(keys, key));
      ByRow<float> highest = top;
      for_own_scores([&](int r, int c) {
        const bool is_seen = key + tile.column(c) < seen_by(place, place.row(r));
        scores[r][c] = is_seen ? scores[r][c] * (scale * kLog2E) : kNever;
        highest[r] = std::fmax(highest[r], scores[r][c]);
      });
      bool is_too_high = false;
      repeat<kOwnRows>([&](int r) { is_too_high |= highest[r] > top[r] + kHeadroom; });
      if (tile.any(is_too_high)) {
        repeat<kOwnRows>([&](int r) {
          const float higher = tile.row_max(highest[r]);
          const float shrink = power_of_two(top[r] - higher);
          scale_row(sum, r, shrink);
          total[r] *= shrink;
          top[r] = higher;
        });
      }
      for_own_scores([&](int r, int c) {
        scores[r][c] = power_of_two(scores[r][c] - top[r]);
        total[r] += scores[r][c];
      });
      drop(scores, tile, own, key);
      tile.add_product(sum, scores, value);
    }
    repeat<kOwnRows>([&](int r) {
      const float whole = tile.row_sum(total[r]);
      scale_row(sum, r, place.keys.count > 0 ? masks.scale / whole : 0);
      own[r].log_sum = top[r] + std::log2(whole);
      if (place.row(r) < place.queries.count) terms_of(place, place.row(r)) = own[r];
    });
    tile.store(sum, rows_of(out, place.queries, place.head), place.first);
  }

  TARJUMA_KERNEL void queries_backward(const Place& place) const {
    const Tile& tile = place.tile;
    const auto load_own = [&](const Matrix& matrix) {
      return tile.load(rows_of(matrix, place.queries, place.head), place.first);
    };
    const Rows query = load_own(queries);
    const Rows gradient = load_own(d_out);
    const Rows result = load_own(out);
    const auto keys = rows_of(keys_values, place.keys, place.head);
    const auto values = rows_of(keys_values, place.keys, heads + place.head);
    ByRow<QueryTerms> own{};
    repeat<kOwnRows>([&](int r) {
      own[r] = terms_of(place, place.row(r));
      own[r].expected = tile.dot(gradient, result, r);
      if (place.row(r) < place.queries.count)
        terms_of(place, place.row(r)).expected = own[r].expected;
    });
    Sums sum{};
    for (int key = 0, end = seen_by(place, place.first + kSide - 1); key < end; key += kSide) {
      const Rows key_rows = tile.load(keys, key);
      Scores d_scores = tile.dots(gradient, tile.load(values, key));
      const Scores scores = tile.dots(query, key_rows);
      drop(d_scores, tile, own, key);
      for_own_scores([&](int r, int c) {
        const bool is_seen = key + tile.column(c) < seen_by(place, place.row(r));
        d_scores[r][c] = probability(is_seen, scores[r][c], own[r]) *
                         (d_scores[r][c] * masks.scale - own[r].expected);
      });
      tile.add_product(sum, d_scores, key_rows);
    }
    repeat<kOwnRows>([&](int r) { scale_row(sum, r, scale); });
    tile.store(sum, rows_of(d_queries, place.queries, place.head), place.first);
  }

  // Here the tile's rows are keys, and its columns are queries.
  TARJUMA_KERNEL void keys_backward(const Place& place) const {
    constexpr int kTogether = 16;  // Threads that start apart would share no reads.
    const Tile& tile = place.tile;
    const Rows key = tile.load(rows_of(keys_values, place.keys, place.head), place.first);
    const Rows value = tile.load(rows_of(keys_values, place.keys, heads + place.head), place.first);
    const auto all_queries = rows_of(queries, place.queries, place.head);
    const auto all_gradients = rows_of(d_out, place.queries, place.head);
    Sums d_key{};
    Sums d_value{};
    for (int query = causal ? place.first / kTogether * kTogether : 0; query < place.queries.count;
         query += kSide) {
      const Rows query_rows = tile.load(all_queries, query);
      const Rows gradients = tile.load(all_gradients, query);
      std::array<QueryTerms, Tile::kOwnColumns> other{};
      repeat<Tile::kOwnColumns>([&](int c) { other[c] = terms_of(place, query + tile.column(c)); });
      Scores weights = tile.dots(key, query_rows);
      Scores d_scores = tile.dots(value, gradients);
      for_own_scores([&](int r, int c) {
        const int asker = query + tile.column(c);
        const bool is_seen = asker < place.queries.count && (!causal || place.row(r) <= asker);
        weights[r][c] = probability(is_seen, weights[r][c], other[c]);
      });
      Scores kept = weights;
      if (masks.drops()) {
        for_own_scores([&](int r, int c) {
          if (!masks.keeps(other[c].seed, place.row(r))) kept[r][c] = 0;
        });
      }
      for_own_scores([&](int r, int c) {
        d_scores[r][c] =
            kept[r][c] * masks.scale * d_scores[r][c] - weights[r][c] * other[c].expected;
      });
      tile.add_product(d_value, kept, gradients);
      tile.add_product(d_key, d_scores, query_rows);
    }
    repeat<kOwnRows>([&](int r) {
      scale_row(d_key, r, scale);
      scale_row(d_value, r, masks.scale);
    });
    tile.store(d_key, rows_of(d_keys_values, place.keys, place.head), place.first);
    tile.store(d_value, rows_of(d_keys_values, place.keys, heads + place.head), place.first);
  }

  TARJUMA_KERNEL float probability(bool is_seen, float dot, const QueryTerms& query) const {
    return power_of_two(is_seen ? dot * (scale * kLog2E) - query.log_sum : kNever);
  }
};

}  // namespace tarjuma::gpu
