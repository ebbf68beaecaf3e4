#include "calltree/parked_fibers.h"

#include <algorithm>

namespace pt2calls {
namespace {

size_t frames_alike_from_top(const Stack& a, const Stack& b) {
  const auto differ =
      std::mismatch(a.frames.rbegin(), a.frames.rend(), b.frames.rbegin(), b.frames.rend(),
                    [](const Frame& x, const Frame& y) {
                      return x.function == y.function && x.return_site == y.return_site;
                    });
  return differ.first - a.frames.rbegin();
}

}  // namespace

void ParkedFibers::park(Stack stack) {
  if (stack.frames.empty()) return;
  std::vector<Shape>& shapes = by_site_[stack.frames.back().return_site];
  const auto same = std::ranges::find_if(shapes, [&](const Shape& shape) {
    const Stack& other = shape.front().stack;
    return other.frames.size() == stack.frames.size() &&
           frames_alike_from_top(stack, other) == stack.frames.size();
  });
  (same == shapes.end() ? shapes.emplace_back() : *same).push_back({std::move(stack), parkings_++});
}

size_t ParkedFibers::shapes_at(SiteId site) const {
  const auto found = by_site_.find(site);
  return found == by_site_.end() ? 0 : found->second.size();
}

std::optional<Stack> ParkedFibers::take(SiteId site,
                                        const std::function<bool(const Stack&)>& fits) {
  std::vector<Shape*> possible;
  const auto consider = [&](std::vector<Shape>& shapes) {
    for (Shape& shape : shapes) {
      if (fits(shape.front().stack)) possible.push_back(&shape);
    }
  };
  if (site != kNoSite) {
    consider(by_site_[site]);
  } else {
    for (auto& [any_site, shapes] : by_site_) consider(shapes);
  }
  if (possible.empty()) return std::nullopt;
  Shape& chosen =
      **std::ranges::min_element(possible, {}, [](Shape* shape) { return shape->front().since; });
  size_t certain = chosen.front().stack.frames.size();
  for (const Shape* other : possible) {
    certain = std::min(certain, frames_alike_from_top(chosen.front().stack, other->front().stack));
  }
  // If the choice is wrong, so is the stack that stays behind in its place.
  for (Shape* shape : possible) {
    std::vector<Frame>& frames = shape->front().stack.frames;
    for (size_t i = 0; i + certain < frames.size(); ++i) frames[i].is_guess = true;
  }
  return take_out(chosen, chosen.begin());
}

std::optional<Stack> ParkedFibers::take_newest() {
  Shape* newest = nullptr;
  for (auto& [site, shapes] : by_site_) {
    for (Shape& shape : shapes) {
      if (newest == nullptr || shape.back().since > newest->back().since) newest = &shape;
    }
  }
  if (newest == nullptr) return std::nullopt;
  return take_out(*newest, std::prev(newest->end()));
}

Stack ParkedFibers::take_out(Shape& shape, const Shape::iterator& place) {
  Stack stack = std::move(place->stack);
  shape.erase(place);
  if (shape.empty()) {
    std::vector<Shape>& shapes = by_site_[stack.frames.back().return_site];
    std::swap(shape, shapes.back());
    shapes.pop_back();
  }
  return stack;
}

}  // namespace pt2calls
