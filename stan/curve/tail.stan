/** An open top's hazard over the curve's: lognormal, and e^2 times that where values crowd. */
real top_hazard_ratio(real lightness, real log_sd, real crowded_odds) {
  return exp(log_sd * lightness + 2 * inv_logit(crowded_odds + 4 * lightness));
}

/** The parts, given how much of the last cell lies beyond the lower edge of each of its pieces. */
vector with_top(vector part, vector survival) {
  vector[rows(survival)] top = fmax(-differences(append_row(survival, 0)), 1e-15);
  return append_row(head(part, rows(part) - rows(top)), top);
}
