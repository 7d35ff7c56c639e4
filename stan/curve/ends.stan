/** Each end cell's hazard over the curve's: lognormal, but for values that crowd at either edge. */
vector hazard_ratios(vector lightness, vector log_sd, vector inner_odds, vector outer_odds) {
  return exp(log_sd .* lightness + 2 * inv_logit(inner_odds + 4 * lightness)
             - 3 * inv_logit(outer_odds - 4 * lightness));
}

/** An end cell's parts, from the outermost inward, with their hazard multiplied by the ratio. */
vector with_hazard(vector part, real ratio) {
  return fmax(differences(append_row(0, cumulative_sum(part) ^ ratio)), 1e-15);
}
