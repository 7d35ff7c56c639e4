// Bins of whole numbers. Stan cannot pass a function, so `kind` picks the distribution:
// 1 is poisson(a), 2 is negbin(mu = a, phi = b) and 3 is binomial(p = a, trials = b).

/** Log probability of n, continued smoothly between the whole numbers. */
real count_log_mass(int kind, data real n, real a, real b) {
  if (kind == 1) return poisson_log_mass(n, a);
  return kind == 2 ? negbin_log_mass(n, a, b) : binomial_log_mass(n, a, b);
}

/** Signed tail between n and n + 1. */
real count_tail(int kind, data real n, real a, real b) {
  if (n < 0) return negative_infinity();
  if (is_inf(n)) return positive_infinity();
  if (kind == 1) return poisson_tail(n, a);
  return kind == 2 ? negbin_tail(n, a, b) : binomial_tail(n, a, b);
}

/** Log probability of a few values, each from the one before it. */
real count_short_sum(int kind, data real lo, data real hi, real a, real b) {
  if (lo == hi) return count_log_mass(kind, lo, a, b);
  real factor = kind == 1 ? a : (kind == 2 ? a / (a + b) : a / (1 - a));
  real term = 1;
  real rest = 0;
  for (i in 1:to_int(hi - lo)) {
    term *= factor / (lo + i);
    if (kind > 1) term *= kind == 2 ? b + (lo + i - 1) : b - (lo + i - 1);
    rest += term;
  }
  return is_inf(rest) ? not_a_number() : count_log_mass(kind, lo, a, b) + log1p(rest);
}

/** Log probability of many values of nearly equal mass: the three-point Gauss rule for sums. */
real count_flat_sum(int kind, data real middle, data real values, real a, real b) {
  real weight = (square(values) - 1) / (3 * square(values) - 7) * 5 / 6;
  real central = count_log_mass(kind, middle, a, b);
  real bend = 0;
  for (side in {-1, 1}) {
    bend += expm1(count_log_mass(kind, middle + side * sqrt(0.15 * square(values) - 0.35), a, b)
                  - central);
  }
  return central + log(values) + log1p(weight * bend);
}

vector count_log_probs(int kind, data vector lo, data vector hi, real a, real b) {
  vector[rows(lo)] log_p;
  real right;
  int right_of = 0;  // the bin whose upper edge `right` belongs to
  for (k in 1:rows(lo)) {
    if (lo[k] >= 0 && hi[k] - lo[k] < 16 && (kind != 3 || hi[k] <= b)) {
      log_p[k] = count_short_sum(kind, lo[k], hi[k], a, b);
      // A probability near one is known better from what lies outside the bin.
      if (log_p[k] < -0.1) continue;
    }
    int shares_edge = right_of > 0 && lo[k] - 1 == hi[right_of];
    real left = shares_edge ? right : count_tail(kind, lo[k] - 1, a, b);
    right = count_tail(kind, hi[k], a, b);
    right_of = k;
    if (hi[k] - lo[k] < 0.02 * lo[k] && tails_nearly_cancel(left, right, 0.01)) {
      log_p[k] = count_flat_sum(kind, (lo[k] + hi[k]) / 2, hi[k] - lo[k] + 1, a, b);
    } else log_p[k] = log_between_tails(left, right);
  }
  return log_p;
}

/** Bin probabilities after a share `zero` of the population is moved to zero. */
vector with_extra_zeros(data vector lo, data vector hi, vector base, real zero) {
  if (zero == 0) return base;
  vector[rows(lo)] log_p;
  real log_rest = log1m(zero);
  for (k in 1:rows(lo)) {
    if (lo[k] > 0 || hi[k] < 0) log_p[k] = log_rest + base[k];
    else if (zero > 0.5 || base[k] > -1) log_p[k] = log1p((1 - zero) * expm1(base[k]));
    else log_p[k] = log_sum_exp(log(zero), log_rest + base[k]);
  }
  return log_p;
}
