// The normal, the lognormal and the curve: g(value) = location + sigma * Q(z), z ~ normal(0, 1).
//
// Q is the identity for the first two, and for the curve that of curve/scores.stan.

/**
 * The curve's log Q' at one score.
 *
 * @param z The score
 * @param log_slope At each knot
 */
real curve_log_slope(real z, vector log_slope) {
  real place = 2 * z + 9;
  if (place <= 1 || place >= 17) return log_slope[place <= 1 ? 1 : 17];
  int j = 1;
  while (place >= j + 1) j += 1;
  return log_slope[j] + (place - j) * (log_slope[j + 1] - log_slope[j]);
}

/**
 * For each row, log(Phi(z at the upper edge) - Phi(z at the lower edge)).
 * An exact value has the normal's density instead.
 *
 * @param z The score of each edge
 * @param left, right The positions of each row's edges in z; 0 for an open end
 */
vector scores_log_probs(vector z, array[] int left, array[] int right) {
  vector[rows(z)] tails;  // twice the smaller tail, which keeps its digits
  for (e in 1:rows(z)) tails[e] = erfc(z[e] * (z[e] < 0 ? -sqrt(0.5) : sqrt(0.5)));

  vector[size(left)] log_2p;
  for (k in 1:size(left)) {
    int a = left[k];
    int b = right[k];
    real twice;
    if (!a && !b) twice = 2;
    else if (!a) twice = z[b] < 0 ? tails[b] : 2 - tails[b];
    else if (!b) twice = z[a] < 0 ? 2 - tails[a] : tails[a];
    else if (z[b] < 0) twice = tails[b] - tails[a];
    else twice = z[a] < 0 ? 2 - (tails[a] + tails[b]) : tails[a] - tails[b];

    if (twice > 1e-5) log_2p[k] = log(twice);
    else if (a == b) log_2p[k] = log(2) + standard_normal_log_density(z[a]);
    else {  // a narrow bin, or one far out in a tail
      real low = a ? standard_normal_tail(z[a]) : negative_infinity();
      real high = b ? standard_normal_tail(z[b]) : positive_infinity();
      log_2p[k] = log(2) + (tails_nearly_cancel(low, high, 0.05)
                            ? narrow_normal_bin(z[a], z[b] - z[a]) : log_between_tails(low, high));
    }
  }
  return log_2p - log(2);
}
