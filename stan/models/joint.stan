// How the two variables of a table depend on each other. Each margin is fitted by curve.stan.
//
//   along, across = the normal scores of x and y, turned and scaled by their correlation
//   density       = a Student t in those, times exp(bends), scaled to have the table's margins
//   shares        ~ dirichlet(concentration * the density's shares of the cells)
//   counts        ~ multinomial(shares)
//
// With light tails and no bends, that is the Gaussian copula. Slices divide each bin finely.
// binstan reads `mass`, `log_p` and `lprior`, and reports any variable that you add.
functions {
  #include curve/dirichlet.stan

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
}
data {
  int<lower=2> I, J;                      // bins of x and of y
  matrix<lower=0>[I, J] counts;
  int<lower=I> U;                         // slices of x
  int<lower=J> V;
  vector[U] x_score, x_share, x_width;    // each slice's normal score, its share, its width in z
  vector[V] y_score, y_share, y_width;
  matrix[I, U] x_bin;                     // 1 where a bin holds a slice
  matrix[J, V] y_bin;
  int<lower=0, upper=1> at_peak;          // 1 gives expected masses in place of random ones
}
transformed data {
  matrix[U, V] x = rep_matrix(x_score, V), y = rep_matrix(y_score', U);
}
parameters {
  real<lower=-1, upper=1> rho;
  real log_degrees;                       // of the tails, where pairs are far from the others
  vector[7] bend;                         // a curved relation, a spread that grows, and skew
  real roughness;                         // how far the shares stray
}
transformed parameters {
  real concentration = inv(square(0.005) + exp(2 * (-3.5 + 1.5 * roughness)));
  real lprior = normal_lpdf(log_degrees | 3, 1) + normal_lpdf(roughness | 0, 1)
                + normal_lpdf(bend | 0, [0.12, 0.12, 0.12, 0.12, 0.06, 0.06, 0.06]');
  matrix[U, V] smooth;
  {
    matrix[U, V] along = (x + y) / sqrt(2 + 2 * rho), across = (y - x) / sqrt(2 - 2 * rho);
    matrix[U, V] a1 = 2.5 * tanh(along / 2.5), a2 = polynomial(a1, 2), a3 = polynomial(a1, 3);
    matrix[U, V] c1 = 2.5 * tanh(across / 2.5), c2 = polynomial(c1, 2), c3 = polynomial(c1, 3);
    matrix[U, V] bends = bend[1] * a3 + c1 .* (bend[2] * a2 + bend[5] * a3)
                         + c2 .* (bend[3] * a1 + bend[6] * a2) + c3 .* (bend[4] + bend[7] * a1);
    real degrees = 1 + exp(log_degrees);
    matrix[U, V] log_t = -(degrees / 2 + 1) * log1p((square(along) + square(across)) / degrees);
    smooth = with_margins(exp(log_t + bends) .* (x_width * y_width'), x_share, y_share);
  }
  matrix[I, J] expected = x_bin * smooth * y_bin' + 1e-12;
}
model {
  target += lprior + dirichlet_counts_lpdf(to_vector(counts) | concentration * to_vector(expected));
}
generated quantities {
  matrix[I, J] log_p;                     // the log share of each cell
  matrix[U, V] mass;                      // the population's share of each pair of slices
  {
    vector[I * J] lump = to_vector(concentration * expected + counts);
    log_p = to_matrix(log(shares(at_peak ? lump : lumps_rng(lump))), I, J);
    mass = smooth .* (x_bin' * (exp(log_p) ./ expected) * y_bin);
  }
}
