#pragma once

#include <cstdint>
#include <memory>
#include <utility>

namespace pt2calls {

// Values in the order of their keys, which `KeyOf` gives as numbers. A copy shares all of the
// original's nodes, and a change then copies only those on the way from the root to its place.
//
// It is a treap: a search tree by key and a heap by a hash of the key, which keeps it shallow.
template <typename Value, typename KeyOf>
class PersistentSet {
 public:
  // The value with the lowest key that is at least `key`, or null.
  [[nodiscard]] const Value* first_from(uint64_t key) const {
    const Value* best = nullptr;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool is_candidate = node->key() >= key;
      if (is_candidate) best = &node->value;
      node = (is_candidate ? node->lower : node->higher).get();
    }
    return best;
  }

  // Takes the place of a value with the same key.
  void put(const Value& value) { root_ = with(root_, value); }
  void erase(uint64_t key) { root_ = without(root_, key); }

  template <typename Visit>
  void visit_in_order(const Visit& visit) const {
    visit_tree(root_, visit);
  }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  struct Node {
    Value value;
    Tree lower;
    Tree higher;

    [[nodiscard]] uint64_t key() const { return KeyOf{}(value); }
    [[nodiscard]] bool outranks(const Node& other) const { return mix(key()) > mix(other.key()); }
  };

  // MurmurHash3's last step, which scatters even keys that are all multiples of a page.
  static uint64_t mix(uint64_t key) {
    key = (key ^ key >> 33) * 0xff51afd7ed558ccd;
    key = (key ^ key >> 33) * 0xc4ceb9fe1a85ec53;
    return key ^ key >> 33;
  }

  static Tree make(const Value& value, Tree lower, Tree higher) {
    return std::make_shared<const Node>(Node{value, std::move(lower), std::move(higher)});
  }

  static Tree with(const Tree& tree, const Value& value) {
    if (!tree) return make(value, {}, {});
    const uint64_t key = KeyOf{}(value);
    if (key == tree->key()) return make(value, tree->lower, tree->higher);
    if (key < tree->key()) {
      const Tree low = with(tree->lower, value);
      if (!low->outranks(*tree)) return make(tree->value, low, tree->higher);
      return make(low->value, low->lower, make(tree->value, low->higher, tree->higher));
    }
    const Tree high = with(tree->higher, value);
    if (!high->outranks(*tree)) return make(tree->value, tree->lower, high);
    return make(high->value, make(tree->value, tree->lower, high->lower), high->higher);
  }

  static Tree without(const Tree& tree, uint64_t key) {
    if (!tree) return {};
    if (key == tree->key()) return joined(tree->lower, tree->higher);
    if (key < tree->key()) return make(tree->value, without(tree->lower, key), tree->higher);
    return make(tree->value, tree->lower, without(tree->higher, key));
  }

  static Tree joined(const Tree& low, const Tree& high) {
    if (!low || !high) return low ? low : high;
    if (low->outranks(*high)) return make(low->value, low->lower, joined(low->higher, high));
    return make(high->value, joined(low, high->lower), high->higher);
  }

  template <typename Visit>
  static void visit_tree(const Tree& tree, const Visit& visit) {
    if (!tree) return;
    visit_tree(tree->lower, visit);
    visit(tree->value);
    visit_tree(tree->higher, visit);
  }

  Tree root_;
};

}  // namespace pt2calls
