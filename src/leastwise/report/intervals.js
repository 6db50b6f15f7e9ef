// The intervals for one row. It follows infer/linear.py and infer/satterthwaite.py, and a test
// holds it to their results.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const dot = (a, b) => a.reduce((total, value, i) => total + value * b[i], 0);
const times = (matrix, vector) => matrix.map((row) => dot(row, vector));
const quadratic = (matrix, vector) => dot(vector, times(matrix, vector));
const transposed = (matrix, width) => Array.from({ length: width }, (_, j) => matrix.map((row) => row[j]));

function satterthwaite(z, { values, vectors, sums, inflation, own, shared, pull, pool }) {
  const [fitted, pulls] = [[], []];
  let [mean, diagonal, crosses] = [0, 0, 0];
  vectors.forEach((basis, g) => {
    const adjusted = times(basis, z).map((part, r) => part * inflation[g][r]);
    const weighted = adjusted.map((part, r) => part * values[g][r]);
    const effect = dot(adjusted, times(basis, sums[g]));
    fitted[g] = times(transposed(basis, z.length), weighted);
    pulls[g] = times(pull, fitted[g]).map((part, j) => part - effect * shared * sums[g][j]);
    const cross = 2 * dot(pulls[g], fitted[g]);
    const variance = own * dot(adjusted, weighted) + shared * effect ** 2 + cross;
    mean += variance;
    diagonal += variance ** 2;
    crosses += cross ** 2;
  });
  const [a, b] = [transposed(pulls, z.length), transposed(fitted, z.length)];
  const pairs = (i) => sum(z.map((_, j) => dot(a[i], a[j]) * dot(b[i], b[j]) + dot(a[i], b[j]) * dot(a[j], b[i])));
  const squares = diagonal + Math.max(2 * sum(z.map((_, i) => pairs(i))) - crosses, 0);
  const [meat, weighted] = pool ? pool.map((matrix) => quadratic(matrix, z)) : [0, 0];
  return Math.max((mean + meat) ** 2 / (squares + meat * weighted), 1);
}

// The half-widths of the intervals for a mean and for one new row. NaN where there is none.
function margins(errors, { columns, absorbedVariance }) {
  const { variance, ofRow, meat, decided, logCritical, clusterings } = errors;
  const critical = (df) => {
    const angle = Math.acos(Math.min(2 / df - 1, 1));
    return Math.exp(sum(logCritical.map((c, k) => c * Math.cos(k * angle))));
  };
  const z = times(errors.whitening, columns);
  const classical = variance * (dot(z, z) + absorbedVariance);
  const unseen = times(decided ?? [], z);
  if (dot(unseen, unseen) > dot(z, z)) return [NaN, critical(errors.df) * Math.sqrt(classical + variance * ofRow)];

  const mean = meat ? quadratic(meat, z) : classical;
  const total = mean + variance * ofRow;
  const least = (...degrees) => Math.min(errors.df, ...degrees.filter((df) => !Number.isNaN(df)));
  const df = least(...clusterings.map((clustering) => satterthwaite(z, clustering)));
  const both = least(total ** 2 / (mean ** 2 / df + (total - mean) ** 2 / errors.df));
  return [critical(df) * Math.sqrt(mean), critical(both) * Math.sqrt(total)];
}
