#include "trainer/report/html.h"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.h"

namespace tarjuma::html {
namespace {

constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
constexpr std::string_view kStyle = R"(
body { font: 15px/1.5 system-ui, sans-serif; max-width: 74em; margin: 2em auto; padding: 0 1em; color: #222 }
h2 { border-bottom: 1px solid #ccc; margin-top: 1.6em }
table { border-collapse: collapse; margin: .6em 0 }
th, td { padding: .25em .8em; border-bottom: 1px solid #e4e4e4; text-align: start; vertical-align: top; overflow-wrap: break-word }
figure { display: inline-block; vertical-align: top; width: 23em; max-width: 100%; margin: 0 1em 1em 0 }
figcaption { font-weight: 600 }
figure span { margin-right: 1em; white-space: nowrap }
svg text { font-size: 11px; fill: #555 }
svg line { stroke: #e4e4e4 }
svg polyline { fill: none; stroke-width: 1.6 }
)";

// Maps values onto pixels, from one round number to another.
struct Axis {
  Axis(double least, double most, double first_pixel, double last_pixel)
      : from(first_pixel), to(last_pixel) {
    const double rough = std::max({most - least, std::abs(most) / 100, 1e-9}) / 4;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step = 10 * power;
    for (const double factor : {5, 2}) {
      if (rough <= factor * power) step = factor * power;
    }
    start = std::floor(least / step) * step;
    steps = std::max(static_cast<int>(std::ceil((most - start) / step)), 1);
  }

  double tick(int number) const { return start + number * step; }
  double pixel(double value) const { return from + (to - from) * (value - start) / (steps * step); }

  double from, to, step, start;
  int steps;
};

Curve thinned(const Curve& curve) {
  constexpr int64_t kMostPoints = 300;
  const int64_t group = divide_up(std::ssize(curve), kMostPoints);
  Curve means;
  for (int64_t first = 0; first < std::ssize(curve); first += group) {
    const int64_t count = std::min(group, std::ssize(curve) - first);
    std::array<double, 2>& mean = means.emplace_back();
    for (int64_t i = first; i < first + count; ++i) {
      for (size_t axis = 0; axis < 2; ++axis)
        mean.at(axis) += curve[i].at(axis) / static_cast<double>(count);
    }
  }
  return means;
}

std::string draw_grid(const Axis& x, const Axis& y, std::string_view x_label) {
  std::string grid;
  for (int i = 0; i <= y.steps; ++i) {
    grid += fmt::format(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{0}" dx="-5" y="{2:.1f}" dy="4" text-anchor="end">{3:g}</text>)",
        x.from, x.to, y.pixel(y.tick(i)), y.tick(i));
  }
  const auto label = [&](double place, double below, const std::string& words) {
    grid += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", place,
                        y.from + below, words);
  };
  for (int i = 0; i <= x.steps; ++i) label(x.pixel(x.tick(i)), 16, fmt::format("{:g}", x.tick(i)));
  label((x.from + x.to) / 2, 31, escape(x_label));
  return grid;
}

}  // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"';
    escaped += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string element(std::string_view tag, std::string_view markup) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, markup);
}

std::string text(std::string_view tag, std::string_view plain) {
  return fmt::format(R"(<{0} dir="auto">{1}</{0}>)", tag, escape(plain));
}

std::string table(const Table& rows) {
  std::string all;
  for (const auto& row : rows) {
    std::string cells;
    for (const std::string& cell : row) cells += text(all.empty() ? "th" : "td", cell);
    all += element("tr", cells);
  }
  return element("table", all);
}

std::string chart(std::string_view title, std::string_view x_label,
                  const std::map<std::string, Curve>& curves) {
  Curve all;
  for (const auto& [name, curve] : curves)
    std::ranges::copy(thinned(curve), std::back_inserter(all));
  if (all.empty()) return "";
  const auto axis = [&](size_t index, double from, double to) {
    const auto [least, most] =
        std::ranges::minmax(all, {}, [&](const auto& point) { return point.at(index); });
    return Axis(least.at(index), most.at(index), from, to);
  };
  const Axis x = axis(0, 52, 340);
  const Axis y = axis(1, 180, 10);
  std::string drawing = draw_grid(x, y, x_label);
  std::string legend;
  size_t number = 0;
  for (const auto& [name, curve] : curves) {
    constexpr size_t kMostDots = 30;
    const char* colour = kColours.at(number++ % kColours.size());
    std::string points;
    for (const auto& [across, up] : thinned(curve)) {
      points += fmt::format("{:.1f},{:.1f} ", x.pixel(across), y.pixel(up));
      if (curve.size() > kMostDots) continue;
      drawing += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)",
                             x.pixel(across), y.pixel(up), colour);
    }
    drawing += fmt::format(R"(<polyline points="{}" stroke="{}"/>)", points, colour);
    legend += fmt::format(R"(<span style="color: {}">&#9632; {}</span> )", colour, escape(name));
  }
  return element("figure", text("figcaption", title) + R"(<svg viewBox="0 0 360 216" role="img">)" +
                               drawing + "</svg>" + legend);
}

std::string page(std::string_view title, std::string_view body) {
  return R"(<!DOCTYPE html><html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">)" +
         element("title", escape(title)) + element("style", kStyle) + "</head>" +
         element("body", text("h1", title).append(body)) + "</html>\n";
}

}  // namespace tarjuma::html
