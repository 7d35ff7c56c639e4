// The estimates of the chosen rows with their intervals, in order of size.
"use strict";

const MOST_NAMED = 30;
const TONES = { ok: "#0072b2", other: "#d55e00", ink: "#1d2329", rule: "#e6e9ec" };

function tickValues(low, high, logarithmic, most) {
  if (logarithmic && high > 10 * low) {
    const [first, last] = [low, high].map(Math.log10);
    const step = Math.ceil((last - first) / most);
    const factors = 3 * (last - first) < most ? [1, 2, 5] : [1];
    const powers = Array.from({ length: most + 2 }, (_, k) => Math.floor(first) + k * step);
    return powers.flatMap((p) => factors.map((f) => f * 10 ** p)).filter((x) => x >= low && x <= high);
  }
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10].find((f) => (high - low) / (f * power) <= most);
  const ticks = Array.from({ length: most + 1 }, (_, k) => (Math.ceil(low / step) + k) * step + 0);
  return ticks.filter((x) => x <= high);
}

// All the estimates, and the intervals but for the widest few, which would flatten the rest.
function axisLimits(points, position) {
  const sorted = (key) => Float64Array.from(points, (p) => position(p[key])).filter(Number.isFinite).sort();
  const [lows, highs] = [sorted("lower"), sorted("upper")];
  const cut = Math.floor(points.length / 100);
  const low = Math.min(position(points.at(-1).estimate), lows.at(cut) ?? Infinity);
  const high = Math.max(position(points[0].estimate), highs.at(-1 - cut) ?? -Infinity);
  const margin = (high - low) / 30 || Math.abs(low) / 10 || 1;
  return [low - margin, high + margin];
}

function shortened(pen, text, room) {
  let kept = Math.min(text.length, 80);
  const cut = () => (kept < text.length ? text.slice(0, kept >> 1) + "…" + text.slice(-(kept >> 1)) : text);
  while (kept > 3 && pen.measureText(cut()).width > room) kept -= 1;
  return cut();
}

// Returns a function from a height on the canvas to the point drawn there.
function drawPlot(canvas, points, logarithmic) {
  points.sort((a, b) => b.estimate - a.estimate);
  const named = points.length <= MOST_NAMED;
  const [width, inner, ratio] = [canvas.clientWidth, named ? 22 * points.length : 340, devicePixelRatio];
  canvas.style.height = `${inner + 30}px`;
  [canvas.width, canvas.height] = [width * ratio, (inner + 30) * ratio];
  if (!points.length) return () => undefined;

  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const rowHeight = inner / points.length;
  const labelled = named ? points.keys() : Array.from({ length: 15 }, (_, k) => Math.floor(((k + 0.5) * points.length) / 15));
  const labels = [...labelled].map((k) => [k, shortened(pen, points[k].name, width / 3)]);
  const left = 10 + Math.max(...labels.map(([, text]) => pen.measureText(text).width));
  const [position, value] = logarithmic ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = axisLimits(points, position);
  const x = (v) => left + (width - left - 24) * Math.min(Math.max((position(v) - low) / (high - low) || 0, 0), 1);

  pen.textAlign = "center";
  for (const tick of tickValues(value(low), value(high), logarithmic, Math.ceil((width - left) / 100))) {
    pen.fillStyle = TONES.rule;
    pen.fillRect(x(tick), 0, 1, inner + 5);
    pen.fillStyle = TONES.ink;
    pen.fillText(tick.toLocaleString("en", { maximumSignificantDigits: 8 }), x(tick), inner + 16);
  }
  pen.textAlign = "right";
  for (const [k, text] of labels) pen.fillText(text, left - 8, (k + 0.5) * rowHeight);

  const size = named ? 7 : 2.5;
  pen.globalAlpha = named ? 1 : Math.max(0.02, Math.min(0.45, rowHeight));
  for (const [k, point] of points.entries()) {
    pen.fillStyle = point.ok ? TONES.ok : TONES.other;
    pen.fillRect(x(point.lower), (k + 0.5) * rowHeight - 0.75, x(point.upper) - x(point.lower), 1.5);
  }
  pen.globalAlpha = 1;
  for (const ok of [true, false]) {
    pen.fillStyle = ok ? TONES.ok : TONES.other;
    for (const [k, point] of points.entries()) {
      if (point.ok === ok) pen.fillRect(x(point.estimate) - size / 2, (k + 0.5) * rowHeight - size / 2, size, size);
    }
  }
  return (y) => points[Math.floor(y / rowHeight)];
}
