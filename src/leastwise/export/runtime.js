// NaN is the unknown value: of a number, of a text, and of a truth, which is otherwise 1 or 0.
const { abs, cos, exp, expm1, floor, log, log10, log1p, log2, sin, sqrt } = Math;
const { max: maximum, min: minimum } = Math;
const missing = (x) => +Number.isNaN(x);
const known = (f) => (...args) => (args.some(missing) ? NaN : f(...args));
const finite = (x) => (Number.isFinite(x) ? x : NaN);
const otherwise = (x, fallback) => (missing(x) ? fallback : x);
const unless = (x, code) => (x === code ? NaN : x);
const where = (truth, yes, no) => (missing(truth) ? NaN : truth ? yes : no);
const both = (a, b) => (a === 0 || b === 0 ? 0 : a * b);
const either = (a, b) => (a === 1 || b === 1 ? 1 : a + b);
const [eq, ne] = [known((a, b) => +(a === b)), known((a, b) => +(a !== b))];
const [lt, le] = [known((a, b) => +(a < b)), known((a, b) => +(a <= b))];
const [gt, ge] = [known((a, b) => +(a > b)), known((a, b) => +(a >= b))];
const [quotient, power] = [(a, b) => a / b, known(Math.pow)];
const [trim, lower] = [known((s) => s.trim()), known((s) => s.toLowerCase())];
const [first_four, last_four] = [known((s) => s.slice(0, 4)), known((s) => s.slice(-4))];
const replace = known((s, part, by) => s.split(part).join(by));
const digits = (s) => (/^\d+$/.test(s) ? +s : NaN);
const year = (days) => new Date(days * 864e5).getUTCFullYear();
const month = (days) => new Date(days * 864e5).getUTCMonth() + 1;
const places = (keys) => new Map(keys.map((key, place) => [key, place]));
const lookup = (key, at, values, other) => (missing(key) ? NaN : values[at.get(key)] ?? other);
const step = known((x, breaks, values, right) =>
  values[breaks.filter((b) => (right ? b < x : b <= x)).length]);

function text(row, name) {
  const cell = Object.hasOwn(row, name) ? row[name] : null;
  return cell === null || cell === undefined || missing(cell) ? NaN : String(cell);
}
const cell = (row, name) => otherwise(trim(text(row, name)), "");
const number = (row, name) => +(cell(row, name).replace(/^true$/, 1).replace(/^false$/, 0) || NaN);
const zoneless = (row, name) => +!/:.*[-+Z]/.test(cell(row, name));
function date(row, name) {
  const time = cell(row, name).replace(" ", "T");
  const zone = time.includes("T") && zoneless(row, name) ? "Z" : "";
  return /^\d{4}-\d\d-\d\d/.test(time) ? Date.parse(time + zone) / 864e5 : NaN;
}
