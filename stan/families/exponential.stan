// P(X > x) = exp(-rate * x). A bin is the chance of reaching it times that of ending inside it.
vector exponential_bins(data vector lo, data vector hi, real rate) {
  vector[rows(lo)] log_p;
  for (k in 1:rows(lo)) {
    if (misses_support(lo[k], hi[k], 0)) {
      log_p[k] = negative_infinity();
      continue;
    }
    log_p[k] = rate * -fmax(lo[k], 0);
    if (lo[k] == hi[k]) log_p[k] += log(rate);
    else if (!is_inf(hi[k])) log_p[k] += log1m_exp(rate * (fmax(lo[k], 0) - hi[k]));
  }
  return log_p;
}
