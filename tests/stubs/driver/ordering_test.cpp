// The simulated GPU's clocks, against the transitive closure of random graphs.
#include "device/ordering.hpp"

#include <doctest/doctest.h>

#include <bitset>
#include <random>
#include <vector>

TEST_CASE("ordering: a clock includes exactly what happens before it") {
  using namespace cushim::sim;
  constexpr std::size_t count = 200;
  struct Point {
    Clock clock;
    Moment moment;
    std::bitset<count> earlier;
  };
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const std::size_t reach = 2 + seed * 2;
    std::vector<Point> points;
    Point host;
    int mistakes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      Point point;
      for (unsigned edges = i == 0 ? 0 : random() % 4; edges > 0; --edges) {
        const Point& before = points[i - 1 - random() % std::min(i, reach)];
        if (point.earlier.none()) point.clock = before.clock;
        point.clock.join(before.clock);
        point.earlier |= before.earlier;
      }
      point.clock.join(host.clock);
      point.earlier |= host.earlier;
      point.earlier.set(i);
      point.moment = point.clock.advance();
      points.push_back(point);
      if (random() % 16 == 0) {
        const Point& seen = points[random() % points.size()];
        host.clock.join(seen.clock);
        host.clock.advance_host();
        host.earlier |= seen.earlier;
      }
    }
    for (const Point& point : points) {
      for (std::size_t i = 0; i < count; ++i) mistakes += point.clock.includes(points[i].moment) != point.earlier[i];
    }
    CHECK_MESSAGE(mistakes == 0, "with the seed ", seed);
  }
}
