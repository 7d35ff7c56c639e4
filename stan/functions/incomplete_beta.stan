// The incomplete beta function in log space, at x = inv_logit(t) so that neither x nor 1 - x rounds
// away. Gradients come from differentiating the continued fraction itself.

/** Log of x^p (1 - x)^q / B(p, q) at its highest point. */
real log_beta_peak(real p, real q) {
  return log_gamma_peak(p) + log_gamma_peak(q) - log_gamma_peak(p + q);
}

/** Log of x^p (1 - x)^q / B(p, q), measured from its peak so that large shapes do not cancel. */
real log_beta_kernel(real t, real p, real q, real peak) {
  real slope = p * inv_logit(-t) - q * inv_logit(t);
  real down = slope / p;
  real up = slope / q;
  return peak + p * (down < 0.5 ? log1m(down) : log1p(q / p) - log1p_exp(-t))
         + q * (up > -0.5 ? log1p(up) : log1p(p / q) - log1p_exp(t));
}

/**
 * The kernel divided by I_x(p, q), for x < (p + 1) / (p + q + 2) and slope = p (1 - x) - q x:
 * the continued fraction of DiDonato and Morris (1992), summed as a series.
 *
 * At a whole q one factor q - n is zero. The value stops changing there but its derivative does
 * not, so that factor is held out of the term whose size ends the loop.
 */
real beta_fraction(real x, real p, real q, real slope) {
  real start = slope + 1;
  real stride = 2 - x;
  real both = p + q;
  real total = p * start / (p + 1);
  real term = -1;
  real held = 1;
  real ratio = 0;
  for (n in 1:most_fraction_terms()) {
    real gap = q - n;
    real shrink = x / (p + (2 * n - 1));
    real common = n * shrink;
    real numerator = common * shrink * (p + (n - 1)) * (both + (n - 1));
    real denominator = n + common * gap + (p + n) * (start + n * stride) / (p + (2 * n + 1));
    if (n > 1) numerator *= ratio;
    ratio = inv(n > 1 ? denominator + numerator * gap : denominator);
    term *= -numerator * ratio;
    if (gap > -0.5 && gap <= 0.5) held = gap;
    else term *= gap;
    total += held * term;
    if (!(abs(term / total) > 1e-16)) return total;
  }
  return not_a_number();  // not converged; an exception would end a whole run of importance draws
}

/** Signed tail of beta(p, q) at inv_logit(t). */
real incomplete_beta_tail(real t, real p, real q, real peak) {
  real x = inv_logit(t);
  real y = inv_logit(-t);
  real slope = p * y - q * x;
  real kernel = log_beta_kernel(t, p, q, peak);
  if (slope > x - y) return as_lower_tail(kernel - log(beta_fraction(x, p, q, slope)));
  return -as_lower_tail(kernel - log(beta_fraction(y, q, p, -slope)));
}

/** Log probability that logit(X) is within half_width of t <= 0, where suits_quadrature holds. */
real beta_quadrature(real t, real half_width, real p, real q, real peak) {
  real x = inv_logit(t);
  real both = p + q;
  real total = 0;
  for (i in 1:4) {
    real step = half_width * legendre_node(i);
    real rise = expm1(step);
    real power = p * step;
    total += legendre_weight(i) * (exp(power - both * log1p(x * rise))
                                   + exp(-power - both * log1m(x * rise / (1 + rise))));
  }
  return log_beta_kernel(t, p, q, peak) + log(half_width * total);
}
