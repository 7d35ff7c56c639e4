/** The matrix nearest to a kernel with these sums of its rows and columns (Sinkhorn, 1964). */
matrix with_margins(matrix kernel, vector of_rows, vector of_columns) {
  vector[rows(kernel)] a = ones_vector(rows(kernel));
  vector[cols(kernel)] b;
  for (sweep in 1:12) {
    b = of_columns ./ (a' * kernel)';
    a = of_rows ./ (kernel * b);
  }
  return (a * b') .* kernel;
}

/** Polynomials of a bounded score that are nearly uncorrelated, with a variance near 1. */
matrix polynomial(matrix z, int degree) {
  return degree == 2 ? (square(z) - 0.78) / 0.95 : z .* (square(z) - 1.92);
}

/** The log kernel of a Student t, plus polynomials along and across its axis. */
matrix log_bent_t(matrix x, matrix y, real rho, real degrees, vector bend) {
  int U = rows(x), V = cols(x);
  matrix[U, V] along = (x + y) / sqrt(2 + 2 * rho), across = (y - x) / sqrt(2 - 2 * rho);
  matrix[U, V] a1 = 2.5 * tanh(along / 2.5), a2 = polynomial(a1, 2), a3 = polynomial(a1, 3);
  matrix[U, V] c1 = 2.5 * tanh(across / 2.5), c2 = polynomial(c1, 2), c3 = polynomial(c1, 3);
  return -(degrees / 2 + 1) * log1p((square(along) + square(across)) / degrees)
         + bend[1] * a3 + c1 .* (bend[2] * a2 + bend[5] * a3)
         + c2 .* (bend[3] * a1 + bend[6] * a2) + c3 .* (bend[4] + bend[7] * a1);
}

/** It has this many half periods over the range of the score, and a variance near 1. */
vector cosine(vector score, int frequency) {
  return sqrt2() * cos(pi() * frequency * Phi(score / 1.8));
}

/** A column for each wave: a cosine in x times one in y, whose frequencies multiply to 8 or less.
    It is divided by that product, so that quick waves are small. */
matrix waves(vector x_score, vector y_score) {
  matrix[size(x_score) * size(y_score), 19] basis;
  int column = 0;
  for (i in 1:8) {
    for (j in (i == 1 ? 2 : 1):8 %/% i) {  // the slowest wave would only repeat the correlation
      column += 1;
      basis[:, column] = to_vector(cosine(x_score, i) * cosine(y_score, j)') / (i * j);
    }
  }
  return basis;
}

/** The root mean square of the waves with 3 to 5 half periods in x and one in y, and the reverse.
    A step needs these as much as slower ones; a smooth turn does not. */
vector quick_waves(vector wave) {
  return [norm2(wave[{12, 14, 16}]), norm2(wave[{2, 3, 4}])]' / sqrt(3);
}
