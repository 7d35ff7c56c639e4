// Independent gamma densities, whose modes, moments and gradients have closed forms.
data {
  int<lower=0> N;
  vector<lower=0>[N] shape;
  real rate;
}
parameters {
  vector<lower=0>[N] x;
}
model {
  if (rate == 13) reject("unlucky rate");
  target += dot_product(shape - 1, log(x)) - rate * sum(x);
}
generated quantities {
  matrix[2, N] multiples = [x', 2 * x'];
}
