// The curve Q, which turns a standard normal score z into a value. log Q' is linear between knots
// at z = -4, -3.5, ... 4, and constant beyond them.

/** The height of Q at each knot, measured from the first, given log Q' there. */
vector curve_heights(vector log_slope) {
  vector[17] slope = exp(log_slope);
  vector[17] height = zeros_vector(17);
  for (j in 1:16) {
    real change = log_slope[j + 1] - log_slope[j];
    height[j + 1] = height[j] + (abs(change) < 1e-5 ? (slope[j] + slope[j + 1]) / 4
                                                    : (slope[j + 1] - slope[j]) / (2 * change));
  }
  return height;
}

/** Q at the score z, given log Q' and the height at each knot. */
real curve_value(real z, vector log_slope, vector height) {
  int j = 1;
  while (j < 17 && z >= (j - 8) / 2.0) j += 1;
  real beyond = z - (j - 9) / 2.0;
  real bend = beyond < 0 || j == 17 ? 0 : 2 * (log_slope[j + 1] - log_slope[j]) * beyond;
  real stretch = abs(bend) < 1e-6 ? 1 + bend / 2 : expm1(bend) / bend;
  return height[j] + exp(log_slope[j]) * beyond * stretch;
}

/** The inverse of Q at some values, given log Q' and the height at each knot. */
vector curve_scores(vector value, vector log_slope, vector height) {
  vector[17] run = exp(-log_slope);
  vector[rows(value)] z;
  int j = 1;
  for (i in 1:rows(value)) {
    while (j > 1 && value[i] < height[j]) j -= 1;
    while (j < 17 && value[i] >= height[j + 1]) j += 1;
    real straight = (value[i] - height[j]) * run[j];  // the distance in z if Q did not bend
    real bend = straight < 0 || j == 17 ? 0 : 2 * (log_slope[j + 1] - log_slope[j]) * straight;
    z[i] = (j - 9) / 2.0 + straight * (abs(bend) < 1e-6 ? 1 - bend / 2 : log1p(bend) / bend);
  }
  return z;
}
