// The incomplete gamma function in log space. Stan's own underflows in the tails and has wrong or
// NaN shape gradients; here gradients come from differentiating the series and fractions.

/** The bound on every continued fraction: enough at the centre of a shape of 3e10. */
int most_fraction_terms() {
  return 30000;
}

/** Log of x^a exp(-x) / Gamma(a) at its highest point, x = a. Stirling's series for large a. */
real log_gamma_peak(real a) {
  if (a < 10) return a * (log(a) - 1) - lgamma(a);
  real r = inv_square(a);
  real late = 1.0 / 1680 - r * (1.0 / 1188 - r * (691.0 / 360360 - r / 156));
  real series = 1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * late));
  return 0.5 * log(a / (2 * pi())) - series / a;
}

/** Log of x^a exp(-x) / Gamma(a), measured from its peak so that large shapes do not cancel. */
real log_gamma_kernel(real x, real a, real peak) {
  real excess = x - a;
  real relative = excess / a;
  return peak + (a * (relative > -0.5 ? log1p(relative) : log(x / a)) - excess);
}

/** The kernel divided by the lower tail, for x < a + 1.5. */
real lower_gamma_divisor(real x, real a) {
  // The series needs about 9 sqrt(a) terms. A gamma is also a beta with a huge second shape.
  if (a > 1000) return beta_fraction(x * 1e-40, a, 1e40, a - x);
  real term = 1;
  real total = 1;
  for (n in 1:400) {
    term *= x / (a + n);
    total += term;
    if (!(term > 2e-17)) break;
  }
  return a / total;
}

/**
 * The kernel divided by the upper tail, for x >= a + 1.5: Legendre's continued fraction, summed
 * as a series. The factor a - n nearest zero is held out as in beta_fraction.
 */
real upper_gamma_divisor(real x, real a) {
  real start = x - a + 1;
  real total = start;
  real negligible = 1e-16 * start;
  real term = -1;
  real held = 1;
  real ratio = 1;
  for (n in 1:most_fraction_terms()) {
    real gap = a - n;
    real numerator = -n * ratio;
    ratio = inv(n > 1 ? start + 2 * n - numerator * gap : start + 2);
    term *= numerator * ratio;
    if (gap > -0.5 && gap <= 0.5) held = gap;
    else term *= gap;
    total += held * term;
    if (!(abs(term) > negligible)) return total;
  }
  return not_a_number();  // not converged; an exception would end a whole run of importance draws
}

/** Signed tail of gamma(a, 1) at x > 0. */
real incomplete_gamma_tail(real x, real a, real peak) {
  real kernel = log_gamma_kernel(x, a, peak);
  if (x - a < 1.5) return as_lower_tail(kernel - log(lower_gamma_divisor(x, a)));
  return log(upper_gamma_divisor(x, a)) - kernel;
}

/** The kernel at x exp(step) plus that at x exp(-step), over that at x. rise is expm1(step). */
real gamma_kernel_pair(real x, real a, data real step, data real rise) {
  real power = a * step;
  return exp(power - x * rise) + exp(x * (rise / (1 + rise)) - power);
}

/** Log probability that log(X) is within half_width of log(x), where suits_quadrature holds. */
real gamma_quadrature(real x, data real half_width, real a, real peak) {
  real total = 0;
  for (i in 1:4) {
    total += legendre_weight(i) * gamma_kernel_pair(x, a, half_width * legendre_node(i),
                                                    expm1(half_width * legendre_node(i)));
  }
  return log_gamma_kernel(x, a, peak) + log(half_width * total);
}
