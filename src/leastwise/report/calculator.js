// The calculator. The page has defined `model`, `packed` and `fields`, and intervals.js `margins`.

// Arrays come in Plotly's form, as the bytes of their numbers.
function unpacked(_, value) {
  if (value?.bdata === undefined) return value;
  const numbers = new Float64Array(Uint8Array.from(atob(value.bdata), (byte) => byte.charCodeAt()).buffer);
  let next = 0;
  const nested = ([length, ...rest]) => Array.from({ length }, () => (rest.length ? nested(rest) : numbers[next++]));
  return nested(value.shape.split(",").map(Number));
}

const settings = JSON.parse(JSON.stringify(packed), unpacked);
const form = document.querySelector(".calculator");
const [caution, together] = ["#caution", "#together"].map((id) => form.querySelector(id));
const scaled = settings.inUnits ? model.inUnits : (value) => value;
const typicalRow = Object.fromEntries(fields.map(({ name, start }) => [name, start]));
const predict = (row) => scaled(model.evaluate(row).value);
const typical = predict(typicalRow);

function cautions(row, found) {
  const unread = fields.filter(({ input }) => input.validity.badInput);
  const blank = fields.filter(({ name, type }) => type !== "choice" && !row[name]);
  const listed = (own) => new Intl.ListFormat("en").format(own.map(({ name }) => name));
  if (Number.isNaN(found.value)) {
    if (blank.length) return [`Enter a value for ${listed(unread.length ? unread : blank)}.`];
    const tied = settings.isAliased ? " Predictors that the notes call aliased must change together." : "";
    return [`There is no prediction, since the model does not cover these values.${tied}`];
  }
  const outside = fields.filter(({ isOutside }) => isOutside);
  return [
    ...outside.map(({ name, ends }) => `${name} is outside the training range, ${ends.join(" to ")}.`),
    ...(outside.length ? ["The model may not hold there."] : []),
    ...(blank.length ? [`The model fills in ${listed(blank)} as missing.`] : []),
  ];
}

// Four digits of the largest figure, and more if the narrower interval needs them.
function formatter(size, margin) {
  const place = (x) => (x > 0 && x < Infinity ? -Math.floor(Math.log10(x)) : -Infinity);
  const decimals = Math.max(place(size) + 3, Math.min(place(margin), place(size) + 9));
  const style = decimals > 12 || size > 1e15
    ? { notation: "scientific", maximumSignificantDigits: 4 }
    : { minimumFractionDigits: Math.max(decimals, 0), maximumFractionDigits: Math.max(decimals, 0) };
  return (value, signDisplay = "negative") =>
    Number.isNaN(value) ? "–" : value.toLocaleString("en", { ...style, signDisplay }).replaceAll("-", "−");
}

function update() {
  const row = Object.fromEntries(fields.map(({ name, read }) => [name, read()]));
  const found = model.evaluate(row);
  if (fields.some(({ input }) => input.validity.badInput)) found.value = NaN;
  const [ofMean, ofRow] = settings.errors ? margins(settings.errors, found) : [NaN, NaN];
  const [prediction, mean_low, mean_high, low, high] = [0, -ofMean, ofMean, -ofRow, ofRow].map((margin) =>
    scaled(found.value + margin));
  const average = (prediction + settings.shift) * settings.smearing - settings.shift;
  const figures = { prediction, mean_low, mean_high, low, high, average, typical };
  const format = formatter(Math.max(...[prediction, typical, high - low].map((x) => Math.abs(x) || 0)), mean_high - prediction);
  for (const element of form.querySelectorAll("[data-figure]")) {
    const figure = (element.dataset.value = figures[element.dataset.figure]);
    element.textContent = format(figure);
  }

  const adds = fields.map(({ name, start }) => (row[name] === start ? 0 : predict({ ...typicalRow, [name]: row[name] }) - typical));
  const rest = prediction - typical - sum(adds.map((part) => part || 0));
  const largest = Math.max(...[...adds, rest].map((part) => Math.abs(part) || 0));
  together.hidden = !(Math.abs(rest) > 1e-9 * (largest + Math.abs(typical)));
  form.querySelectorAll(".adds").forEach((element, i) => {
    const part = (element.dataset.value = adds[i] ?? rest);
    element.textContent = part ? format(part, "exceptZero") : "";
    element.style.setProperty("--share", `${Math.abs((100 * part) / largest) || 0}%`);
    element.classList.toggle("less", part < 0);
  });

  for (const field of fields) {
    const place = settings.quantities.indexOf(field.name);
    const [value, [least, most] = []] = [found.quantities[place], settings.ranges[place]];
    field.isOutside = value < least - 1e-14 * Math.abs(least) || value > most + 1e-14 * Math.abs(most);
    field.input.parentNode.classList.toggle("outside", field.isOutside);
    if (field.slider) field.slider.value = field.input.value;
  }
  const words = cautions(row, found);
  if (settings.errors && Number.isNaN(ofMean) && !Number.isNaN(prediction))
    words.push("The training rows are too few, for cases like this one, to give every interval.");
  caution.textContent = words.join(" ");
  caution.hidden = !words.length;
}

function restart() {
  for (const { input, start, choices } of fields) {
    if (choices.length) input.selectedIndex = choices.indexOf(start);
    else input.value = start;
  }
  update();
}

fields.forEach((field, i) => {
  const input = (field.input = document.getElementById(`field-${i}`));
  field.read = () => (field.choices.length ? field.choices[input.selectedIndex] : input.value);
  field.slider = input.parentNode.querySelector("[type=range]");
  field.slider?.addEventListener("input", () => (input.value = field.slider.value));
});
form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.querySelector("button").addEventListener("click", restart);
restart();
// On paper, a changed value must not be folded away from the prediction that rests on it.
addEventListener("beforeprint", () => {
  for (const { input, read, start } of fields) if (read() !== start) input.closest("details")?.setAttribute("open", "");
});
